"""What a user may ask of a significance test, and what is wrong on any dataset."""

import math
from collections.abc import Sequence
from typing import Literal, TypedDict, cast, get_args

from mining.core.catalogue import Catalogue
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns
from mining.core.query import Kind, RunOptions, SearchOptions, check_search, exact
from mining.core.transactions import Transactions

NullModel = Literal["swap", "columns"]

DEFAULT_SAMPLES = 999
DEFAULT_ALPHA = 0.05
MAX_SAMPLES = 1_000_000
MAX_SEED = 2**63 - 1
MAX_KNOWN_ITEMSETS = 1_000
MAX_KNOWN_TILES = 63  # the tiles that a transaction lies in are the bits of one word


class Tile(TypedDict):
    transactions: Sequence[str | int]  # their ids, or their numbers from 1 in data without ids
    items: Sequence[str]


class SignificanceOptions(SearchOptions, total=False):
    patterns: Kind | None  # default: frequent
    itemsets: Sequence[Sequence[str]] | Patterns | None  # named in advance, in place of a search
    source_data: Transactions | None  # where `itemsets` were mined, if they are `Patterns`
    samples: int
    seed: int | None  # default: chosen at random and reported
    alpha: float
    null_model: NullModel | None  # default: columns for a table, otherwise swap
    known_itemsets: Sequence[Sequence[str]] | None
    known_tiles: Sequence[Tile] | None


def search_options(options: SignificanceOptions) -> SearchOptions:
    own = set(SignificanceOptions.__annotations__) - set(SearchOptions.__annotations__)
    return cast(SearchOptions, {name: value for name, value in options.items() if name not in own})


def check_significance(options: SignificanceOptions) -> None:
    _check_family(options)
    _check_sampling(options.get("samples", DEFAULT_SAMPLES), options.get("alpha", DEFAULT_ALPHA))
    seed, null_model = options.get("seed"), options.get("null_model")
    if seed is not None and not (hasattr(seed, "__index__") and 0 <= seed <= MAX_SEED):
        raise InvalidParameterError(f"seed must be a whole number from 0 to {MAX_SEED}, not {seed!r}.")
    if null_model is not None and null_model not in get_args(NullModel):
        raise InvalidParameterError(f"null_model must be swap or columns, not {null_model!r}.")
    known, tiles = options.get("known_itemsets") or (), options.get("known_tiles") or ()
    _check_lists("known_itemsets", known)
    if len(known) > MAX_KNOWN_ITEMSETS or len(tiles) > MAX_KNOWN_TILES:
        raise InvalidParameterError(
            f"Give at most {MAX_KNOWN_ITEMSETS:,} known_itemsets and {MAX_KNOWN_TILES} known_tiles."
        )
    for tile in tiles:
        if not isinstance(tile, dict) or set(tile) != {"transactions", "items"}:
            raise InvalidParameterError(
                "known_tiles: each tile has transactions and items, and nothing else."
            )
        _check_lists("known_tiles", [tile["transactions"], tile["items"]])
    if null_model is not None:
        _check_knowledge_fits(null_model, options)


def null_model_for(catalogue: Catalogue, options: SignificanceOptions) -> NullModel:
    null_model = options.get("null_model") or ("swap" if catalogue.attributes is None else "columns")
    _check_knowledge_fits(null_model, options)
    return null_model


def _check_knowledge_fits(null_model: NullModel, options: SignificanceOptions) -> None:
    if null_model == "columns" and (options.get("known_itemsets") or options.get("known_tiles")):
        raise InvalidParameterError(
            "known_itemsets and known_tiles need null_model swap; columns, the default for a table, cannot "
            "hold them. Leave them out, or ask for swap, whose samples may give a row two values of a column."
        )


def _check_family(options: SignificanceOptions) -> None:
    search, named = search_options(options), options.get("itemsets")
    if named is not None:
        given = {name for name, value in search.items() if value not in (None, "auto", [], ())}
        if options.get("patterns") not in (None, "frequent"):
            given.add("patterns")
        if extra := sorted(given - set(RunOptions.__annotations__) - {"exclude_items"}):
            raise InvalidParameterError(
                f"Itemsets named in advance are tested as they are, so leave out {', '.join(extra)}."
            )
        if not isinstance(named, Patterns):
            _check_lists("itemsets", named)
        elif options.get("source_data") is None:
            raise InvalidParameterError(
                "Mined itemsets are tested on other data. Pass the data they came from as source_data."
            )
        return
    advice = "Give min_support or min_count, or name the itemsets in advance."
    if options.get("top_k") is not None:
        raise InvalidParameterError(
            f"Every sample is mined at one fixed threshold, so top_k does not apply. {advice}"
        )
    if options.get("min_support") is options.get("min_count") is None:
        raise InvalidParameterError(f"A search needs a threshold. {advice}")
    check_search(options.get("patterns") or "frequent", search)
    if options.get("max_length") == 1:
        raise InvalidParameterError(
            "max_length must be at least 2: single items have the same count in every sample."
        )


def _check_sampling(samples: int, alpha: float) -> None:
    if not 0 < alpha < 1:
        raise InvalidParameterError(f"alpha must lie between 0 and 1, not {alpha}.")
    if not (hasattr(samples, "__index__") and 1 <= samples <= MAX_SAMPLES):
        raise InvalidParameterError(
            f"samples must be a whole number from 1 to {MAX_SAMPLES:,}, not {samples!r}."
        )
    if samples < (fewest := fewest_samples(alpha)):
        raise InvalidParameterError(
            f"With {samples} samples the smallest p-value is 1/{samples + 1}, so nothing could reach alpha "
            f"{alpha}. Use at least {fewest} samples, or raise alpha."
        )


def fewest_samples(alpha: float) -> int:
    return math.ceil(1 / exact(alpha)) - 1


def _check_lists(parameter: str, lists: Sequence[Sequence[object]]) -> None:
    if any(isinstance(entry, str) or not len(entry) for entry in lists):
        raise InvalidParameterError(f"{parameter} takes lists that are not empty, such as ['tea', 'milk'].")
