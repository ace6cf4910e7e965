"""A caller's names for items, as a result has them."""

from app.results.cache import ResultCache
from app.specs import SPECS
from app.store.models import Job
from mining.core.catalogue import Catalogue
from mining.results.names import find_items, index_names


def as_in_result(job: Job, cache: ResultCache, names: list[str]) -> list[str]:
    """A recount shows the labels of its source. Those of its own dataset name the same items."""
    if not SPECS[job.kind].keeps_source_labels:
        return names
    view, own = cache.view(job), cache.catalogue(job.dataset_id)
    catalogue = view.empty.catalogue
    if catalogue is own:
        return names

    def found_in(each: Catalogue, key: str, wanted: list[str]) -> dict[str, int]:
        hashes, items = view.kept(key, lambda: index_names(each), each.size_bytes)
        return find_items(each, hashes, items, wanted)

    known = found_in(catalogue, "names", names)
    others = [name for name in names if name not in known]
    if not others or not (theirs := found_in(own, "dataset names", others)):
        return names
    (matches,) = view.kept("matches", lambda: [catalogue.match(own)], catalogue.size_bytes + own.size_bytes)
    labels = {
        name: catalogue.labels[int(matches[item])] for name, item in theirs.items() if matches[item] >= 0
    }
    return [labels.get(name, name) for name in names]
