"""Made-up molecules and families, each as the rows of one table."""

from itertools import permutations, product

from numpy.random import Generator

_CHAINS = ("C", "CC", "CCC", "CC(C)", "CCN(C)", "CCO", "CS", "C=C")
_RINGS = ("", "c1ccc(cc1)", "c1cc(ccc1)", "C1CCC(CC1)", "c1ccc(nc1)", "C1CCN(CC1)", "c1ccc(s1)")
_ACIDS = ("C(=O)O", "S(=O)(=O)O", "P(=O)(O)O")
# Most have the atoms of an acid, joined in another way.
_OTHERS = ("C(=O)OC", "C(=O)CO", "OC=O", "S(=O)(=O)C", "C(=O)N", "CO", "P(=O)(C)OC", "Cl", "C#N")


def compounds(count: int, random: Generator) -> list[list[str]]:
    """A chain, perhaps a ring, and an end group that may be an acid; below a header."""
    rows = [["smiles", "kind"]]
    for number in range(count):
        parts = _CHAINS, _RINGS, _CHAINS[:4], _RINGS[:4], ("C",), _OTHERS if number % 2 else _ACIDS
        smiles = "".join(each[random.integers(len(each))] for each in parts)
        rows.append([smiles, "neutral" if number % 2 else "acid"])
    return rows


def families(count: int, random: Generator) -> list[list[str]]:
    """Triples about some `count` people, in families of three generations."""
    rows, people = [["head", "relation", "tail"]], 0

    def born(number: int) -> list[str]:
        nonlocal people
        people += number
        return [f"person {n + 1}" for n in range(people - number, people)]

    def children_of(couple: list[str]) -> list[str]:
        children = born(int(random.integers(2, 5)))
        rows.extend([a, "married to", b] for a, b in permutations(couple))
        rows.extend([a, "parent of", b] for a, b in product(couple, children))
        rows.extend([a, "sibling of", b] for a, b in permutations(children, 2))
        return children

    while people < count:
        for child in children_of(grandparents := born(2)):
            grandchildren = children_of([child, *born(1)])
            rows.extend([a, "grandparent of", b] for a, b in product(grandparents, grandchildren))
    return rows
