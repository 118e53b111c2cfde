"""Model families by name, and the sets that the benchmarks report on."""

from workloads.further import FURTHER
from workloads.standard import STANDARD
from workloads.untuned import UNTUNED

SETS = {"standard": STANDARD, "further": FURTHER, "untuned": UNTUNED}
FAMILIES = {family.__name__: family for families in SETS.values() for family in families}


def expand_family_names(words: list[str]) -> list[str]:
    """Each word names a family or a set."""
    chosen = (SETS[word] if word in SETS else [FAMILIES[word]] for word in words)
    return [family.__name__ for families in chosen for family in families]
