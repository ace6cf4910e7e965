"""Items to add to a basket, each by the best rule that applies."""

from mining.rules.recommend.basket import recommend as recommend
from mining.rules.recommend.index import RuleIndex as RuleIndex
from mining.rules.recommend.index import index_rules as index_rules
