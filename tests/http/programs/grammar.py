"""Templates of random programs. `{kind}` is replaced by a random expression of that kind:

    i  an integer               b  a boolean                r  a real number
    l  a list of 3 integers     s  one of COLORS            p  a probability
    k  a constant from 1 to 3   n  an integer from 1 to 3 that follows from the parameters
    d  a draw of an integer     t  an assignable integer    m  a mutable list of 3 integers

Within one template, `{v}` is always the same integer variable and `{x}` the same new name. Real
numbers never reach a comparison or a rounding, where their last bit would matter.
"""

COLORS = ["red", "green", "blue"]

PARAMETERS = """\
size = parameter(2)
count = parameter(1 + size % 3)
weights = parameter([2, -1, 3])
table = parameter([[1, 0, 2], [4, -2, 1]])
prices = parameter({"red": 3, "green": -1, "blue": 2})
options = parameter({"limits": [1, 3, 2], "scale": {"low": 0.5, "high": 1.5}})
enabled = parameter(True)
favorite = parameter("green")
share = parameter()
"""
PARAMETER_VALUES = {
    "size": [1, 3],
    "count": [1, 2, 3],
    "weights": [[0, 5, -4], [1, 1, 1]],
    "prices": [{"blue": 0, "red": -2, "green": 7}],
    "enabled": [False],
    "favorite": COLORS,
}

# The expressions of each kind that need no variable of the program.
ATOMS = {
    "i": ["0", "1", "2", "-1", "5", "-3", "size", "count"],
    "b": ["True", "False", "enabled"],
    "r": ["0.5", "-1.25", "1e-1", "2.", ".75", "share", "options['scale']['high']"],
    "l": ["weights", "table[1]", "options['limits']", "[3, 0, 1]"],
    "s": ["'red'", '"blue"', "favorite"],
    "p": ["0.25", "0.5", "0.9", "share"],
    "k": ["1", "2", "3"],
    "n": ["size", "count", "2", "len(table)", "max(size - 1, 1)"],
}

EXPRESSIONS = {
    "i": [
        "{i} + {i}", "{i} - {i}", "{i} - {i} - {i}", "-{i}", "+{i}", "{k} * {i}",
        "clip({i}, -4, 4) * {i}", "{i} // {k}", "{i} // -{k}", "{i} % {k}", "{i} % -3",
        "{i} // (1 + abs({i}))", "clip({i}, -3, 3) ** 2", "-2 ** ({i} % 3)", "2 ** {k} ** 2 % 7",
        "{i} if {b} else {i}", "{i} if {b} else {i} if {b} else {i}", "{i} or {i}", "{i} and {i}",
        "{b} + {b}", "{b} * {i}", "int({b})", "min({i}, {i})", "max({i}, {i}, {i})",
        "min({i}, inf)", "max(-inf, {i})", "min({l})", "max({l})", "abs({i})", "sum({l})",
        "sum({l}[1:])", "len({l} + {l})", "len({l} * {n})", "round({i} / 2)", "round({i} / 4)",
        "int({i} / 4)", "floor({i} / 2)", "ceil({i} / 4)", "int({i} / 2 // 0.75)",
        "int(4 * ({i} / 4 % 1.5))", "{l}[{k} - 1]", "{l}[-{k}]", "{l}[{i} % 3]", "{l}[{i} % 3 - 3]",
        "({i}, {i})[{b}]", "table[{i} % 2][{i} % 3]", "prices[{s}]",
        "{{'red': {i}, 'green': 1, 'blue': {i}}}[{s}]", "range(2, 9, 3)[{i} % 3]",
        "sum(e * f for e, f in zip({l}, weights))", "sum(j * e for j, e in enumerate({l}))",
        "sum(e > {i} for e in {l})", "sum(e for e in {l} if e != {i})",
        "max(e - j for j in range({n}) for e in {l})",
        "sum([e for e in range(5) if e % 2 == size % 2])", "12 // {v} if {v} != 0 else 7",
        "{l}[{v}] if 0 <= {v} < 3 else -1", "{i} if size > 0 else 1 // 0",
        "sum({l}, {i})", "sum(j * e for j, e in enumerate({l}, start=1))", "1_0 % {k}",
        "min((e for e in {l} if e > {i}), default=9)", "sum(prices[key] for key in prices)",
        "{{e: e * {i} for e in range(3)}}[{i} % 3]", "{{(0, 1): 2, (1, 1): {i}}}[{i} % 2, 1]",
    ],
    "b": [
        "{i} < {i}", "{i} <= {i}", "{i} > {i}", "{i} >= {i}", "{i} == {i}", "{i} != {i}",
        "{i} < {i} <= {i}", "{i} == {i} != {i}", "{i} / 2 > {i}", "{i} % 2 == 0", "not {b}",
        "not {i}", "{b} and {b}", "{b} or {b}", "{b} or {b} and not {b}", "{b} == {b}",
        "{b} if {b} else {b}", "{i} in {l}", "{i} not in ({i}, 2)", "{i} in range(1, 6, 2)",
        "{s} == {s}", "{s} != {s}", "{s} in ['red', {s}]", "{s} in {{'red': 1, 'blue': 2}}",
        "{l} == {l}", "{l}[:2] != [{i}, {i}]", "any(e > {i} for e in {l})",
        "all(e != {i} for e in {l})", "any([{b}, {b}])", "all({l})", "{v} != 0 and 6 % {v} == 0",
        "{v} not in range(3) or {l}[{v}] > 0",
        "({i}, {s}) == (1, 'red')", "[{i}, 0] in [[1, 0], [2, 0]]",
    ],
    "r": [
        "{i}", "{i} / 3", "{r} + {r}", "{r} - {i}", "{r} * {p}", "-{r}", "{r} / (1 + abs({r}))",
        "sqrt(abs({r}))", "exp(clip({r}, -2, 2))", "log(1 + abs({r}))", "abs({r}) ** 0.5",
        "2 ** -({i} % 3)", "{r} if {b} else {r}", "min({r}, {r})", "max({r}, {i})",
        "linspace(-1, 2, 3)[{i} % 3]", "sum(e / 7 for e in {l})", "1 / {v} if {v} else 0.5",
        "log({v}) if {v} > 0 else 0",
        "round({i} / 8, 2)", "log(2 + abs({i}), 2)",
    ],
    "l": [
        "[{i}, {i}, {i}]", "list(({i}, {i}, {i}))", "[{i}] * 3", "[{i}] + 2 * [{i}]", "{l}[::-1]",
        "{l}[1:] + [{i}]", "[{i}] + {l}[:-1]", "({l} + {l})[1::2]", "({l} * 2)[-4:5]",
        "sorted({l})", "list(reversed({l}))", "list(range(size, size + 3))",
        "[e + {i} for e in {l}]", "[e if {b} else j for j, e in enumerate({l})]",
        "[e - f for e, f in zip({l}, {l})]", "{l} if {b} else {l}", "table[{i} % 2]",
        "[[e * f for e in {l}] for f in range(2)][{b}]",
        "sorted({l}, reverse=True)",
    ],
    "s": [
        "{s} if {b} else {s}", "['red', 'green', 'blue'][{i} % 3]",
    ],
    "p": [
        "{p} if {b} else {p}", "1 / (2 + abs({i}))", "{i} % 5 / 4", "1 - {p}", "{p} * {p}",
    ],
}  # fmt: skip

# Expressions that fail in some states.
UNSAFE_EXPRESSIONS = {
    "i": ["{i} // {v}", "{i} % {v}", "{l}[{v}]", "{{'red': 1, 'green': 2}}[{s}]"],
    "r": ["{r} / {v}", "sqrt({v})", "log({v})"],
}

# Each draw with about its number of outcomes.
DRAWS = {
    "bernoulli({p})": 2,
    "uniform({l})": 3,
    "uniform(range({n}))": 3,
    "uniform(range(-1, {i} % 3))": 3,
    "choice([{i}, {i}], [0.3, 0.7])": 2,
    "choice(range(3), [({v} % 3) / 4, 0.5, 0.5 - ({v} % 3) / 4])": 3,
    "choice([1, 99, 0], [share, 0, 1 - share])": 2,
    "prices[choice(['red', 'blue'], (0.6, 0.4))]": 2,
    "binomial({i} % 4, p={p})": 4,
    "poisson({i} % 3 / 8)": 11,
    "negative_binomial(0.25, 0.25 + {b} / 32)": 14,
    "round(2 * normal({i} % 3 / 3, 0.15, 0.5))": 6,
    "stochastic_round({r}, [-1, 0, 2, 5])": 2,
}
UNSAFE_DRAWS = {
    "choice([0, 1], [{v} / 2, 1 - {v} / 2])": 2,
    "choice([0, 1], [0.5, {v} % 3 / 2])": 2,
}

# Each statement with the kind of the variable {x} that it defines, if any. A line `{block}` is
# replaced by statements, and `{loop}` by statements that also see the integer {x}.
STATEMENTS = {
    "{x} = {i}": "t",
    "{x} = {b}": "b",
    "{x} = {r}": "r",
    "{x} = {s}": "s",
    "{x} = list({l})": "m",
    "{x} = {m}": "m",
    "{x} = {m} if {b} else list({l})": "m",
    "{m} = list({l})": None,
    "{x} = {t} = {i}": "t",
    "{x} = ({i} +  # a comment\n    {i})": "t",
    "if {b}: {t} += 1; {t} -= {i}": None,
    "{t} = {i}": None,
    "{t} += {i}": None,
    "{t} -= {i}": None,
    "{t} *= -{k}": None,
    "{t} //= {k}": None,
    "{t} %= 5": None,
    "{t}, {t} = {i}, {i}": None,
    "{x}, _, {t} = {l}": "t",
    "({x}, _), {t} = ({i}, {s}), {i}": "t",
    "{m}[{i} % 3] = {i}": None,
    "{m}[-{k}] += {i}": None,
    "{x} = [[0] * 2 for _ in range(2)]\n{x}[{b}][{i} % 2] = {i}\n{t} += {x}[1][0]": None,
    "{x} = []\nfor e in {l}:\n    {x} += [e + 1]": "m",
    "if {b}:\n    {block}": None,
    "if {i}:\n    {block}\nelse:\n    {block}": None,
    "if {b}:\n    {x} = {i}\nelif {b}:\n    {block}\n    {x} = {i}\nelse:\n    {x} = {i}": "t",
    "if {b}:\n    pass\nelse:\n    {block}": None,
    "for {x} in range({n}):\n    {loop}": "i",
    "for {x} in list({l}):\n    {loop}": None,
    "for _, {x} in zip(range(2), reversed(list({l}))):\n    {loop}": None,
    "{amount}({r})": None,
    "{amount}({i})": None,
    "measure('usage', {r})": None,
}
DRAW_STATEMENTS = {
    "{x} = {d}": "t",
    "{t} += {d}": None,
    "{x} = {d} if {b} else {i}": "t",
    "{x} = {b} and {d} > 0": "b",
    "{x} = {d} - {d}": "t",
    "{amount}({r} * {d})": None,
    "if {d} > 0:\n    {block}": None,
}

# Each definition with the kind and the template of a call. The body also sees the integer `a`.
FUNCTIONS = {
    "def {x}(a):\n    return {i}": ("i", "{x}({i})"),
    "def {x}(a, c):\n    '''A docstring.'''\n    if {b}:\n        return c\n    a += {i}\n"
    "    return a - c": ("i", "{x}({i}, {i})"),
    "def {x}(items, a):\n    for j, e in enumerate(items):\n        if e > a:\n"
    "            return j\n    return -1": ("i", "{x}({l}, {i})"),
    "def {x}(a):\n    size = a % 2\n    return [size, a, count]": ("l", "{x}({i})"),
    "def {x}(a, c=size + 1):\n    def shift(e):\n        return e + a\n"
    "    return shift(c) * 2": ("i", "{x}({i}) - {x}(c={i}, a={i})"),
    "def {x}(a):\n    return {b}, {r}": ("r", "{x}({i})[1]"),
}
# The same for functions that only a statement calls, because they have effects.
PROCEDURES = {
    "def {x}(a):\n    if {b}:\n        return\n    {amount}({r})": "{x}({i})",
    "def {x}(items, a):\n    items[a % 3] += 1": "{x}({m}, {i})",
    "def {x}(a):\n    {amount}(a)\n    return a > 0": "{t} += {b} and {x}({i}) or {x}({i})",
}
DRAW_FUNCTION = (
    "def {x}(a):\n    if {b}:\n        return a\n    {amount}({r})\n    return a + bernoulli({p})"
)
