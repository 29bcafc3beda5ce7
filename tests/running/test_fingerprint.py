"""A digest changes with anything that the code can read, or is refused."""

import sys
from types import ModuleType

import numpy as np
import pytest
from scipy.stats import rv_histogram

from skclimb._running.fingerprint.digests import Undigestible, fingerprint, passing_fingerprint

IMPORTS = """
import collections, configparser, dataclasses, enum, functools, importlib, sys, threading, types
import numpy as np
def modules(depth, **values):
    module = types.ModuleType(f"mine{depth}")
    vars(module).update({"inner": modules(depth - 1, **values)} if depth else values)
    return module
"""


def digest(source):
    exec(IMPORTS + source, namespace := {"__name__": "__main__"})
    return fingerprint(namespace["f"])


#: In each, `f` depends on the number that replaces `?`.
READERS = {
    "assigned to an attribute": "a = ?\ndef f(m): m.a = a",
    "a list's length": "L = [0] * ?\ndef f(): L.append(0); return len(L)",
    "settings": "S = configparser.ConfigParser(); S['m'] = {'a': '?'}\ndef f(): return S",
    "dunder attribute": "class f: __a__ = ?",
    "private attribute": "class f: _abc = ?",
    "base class": "class B: a = ?\nclass f(B): pass",
    "metaclass": "class M(type): a = ?\nclass f(metaclass=M): pass",
    "setter": "class f:\n a = property(None, lambda self, x: ?)",
    "cached property": "a = ?\nclass f:\n b = functools.cached_property(lambda self: a)",
    "static method": "class f:\n b = staticmethod(lambda: ?)",
    "class method": "class f:\n b = classmethod(lambda cls: ?)",
    "bound method": "class C:\n def m(self): pass\nc = C(); c.a = ?; f = c.m",
    "partial": "a = ?\nf = functools.partial(lambda x: a, 0)",
    "closure": "f = (lambda a: lambda: a)(?)",
    "default": "def f(*, a=?): pass",
    "function attribute": "def f(): return f.a\nf.a = ?",
    "comprehension": "a = ?\ndef f(): return [a for _ in 'x']",
    "cached function": "a = ?\n@functools.cache\ndef f(): return a",
    "vectorized": "a = ?\nf = np.vectorize(lambda x: a)",
    "wrapper of a library's": "a = ?\n@functools.wraps(np.mean)\ndef f(): return a",
    "decorator object": "class D:\n def __call__(self): pass\n"
    "f = functools.update_wrapper(D(), len); f.a = ?",
    "deep module": "M = modules(4, a=?)\ndef f(): return M.inner.inner.inner.inner.a",
    "getattr of a module": "M = modules(0, a=?)\ndef f(name): return getattr(M, name)",
    "module as a value": "f = [modules(2, a=?)]",
    "hidden by getstate": "class C:\n def __getstate__(self): return {}\nf = C(); f.a = ?",
    "hidden slot": "class C:\n __slots__ = 'a'\n def __reduce__(self): return C, ()\n"
    "f = C(); f.a = ?",
    "hidden item": "class C(dict):\n def __reduce__(self): return C, ()\nf = C(a=?)",
    "pickled by name": "class C:\n def __reduce__(self): return 'f'\nf = C(); f.a = ?",
    "cycle": "f = {'a': ?}; f['self'] = [f]",
    "which cycle": "a, b = [[], 1], [[], 2]; a[0].append(a); b[0].append(b)\n"
    "f = [a, b, [0, a, b][?][0]]",
    "which lambda": "g = [0, lambda: 1, lambda: 2]; f = [g, g[?]]",
    "which sentinel": "g = [0, object(), object()]; f = [g, g[?]]",
    "enum": "class E(enum.Enum): A = ?\ndef f(): return E.A.value",
    "dataclass": "@dataclasses.dataclass\nclass f:\n"
    " a: list = dataclasses.field(default_factory=lambda: [?])",
    "made dataclass": "f = dataclasses.make_dataclass('C', [('a', int, ?)])",
    "named tuple": "f = collections.namedtuple('C', 'a', defaults=[?])",
    "annotation": "A = [0, int, str][?]\nclass f:\n a: A\n b: Undefined",
    "a function's annotation": "def f(a: [0, int, str][?], b: Undefined): pass",
    "type alias": "type A = [0, int, str][?]\ndef f(): return A.__value__",
    "generic dataclass": "@dataclasses.dataclass(slots=True)\nclass f[T]:\n"
    " a: list[T] | Undefined\n b: int = ?",
    "template": "T = t'a is {?}'\ndef f(): return T",
    "query": "limit = ?\ndef f(X): return X.query('a > @limit')",
    "masked array": "f = np.ma.array([0, 0], mask=[False, ? == 1])",
}


@pytest.mark.parametrize("name", READERS)
def test_whatever_the_code_reads_counts(name):
    first, again, edited = (digest(READERS[name].replace("?", value)) for value in "112")
    assert first == again != edited


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports came with Python 3.15")
def test_a_lazy_import_counts_as_what_it_imports():
    source = "?import json\n?from statistics import mean\ndef f(): return json.dumps(mean)"
    assert digest(source.replace("?", "lazy ")) == digest(source.replace("?", ""))


def test_what_the_code_does_not_read_does_not_count():
    source = "b = ?; M = modules(0, a=0, b=?, lock=threading.Lock())\ndef f(): return M.a"
    assert digest(source.replace("?", "1")) == digest(source.replace("?", "2"))


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("S = {'a': threading.Lock()}\ndef f(): return S", "the global 'S' read by f .*lock"),
        ("class f: lock = threading.Lock()", "the attribute 'lock' of f"),
        ("class C: pass\nf = C(); f.rows = (x for x in 'a')", "the attribute 'rows' of C"),
        ("def f(): return globals()['a']", "globals in f"),
        ("def f(): return eval('a')", "eval in f"),
        ("def f(): return sys.modules['mine'].a", "sys.modules in f"),
        ("def f(): return importlib.import_module('mine').a", "import_module in f"),
        ("g = np.frompyfunc(lambda x: x, 1, 1)\ndef f(): return g", "the global 'g'"),
    ],
)
def test_what_cannot_be_seen_is_refused_by_name(source, named):
    with pytest.raises(Undigestible, match=named):
        digest(source)


def test_a_value_set_in_a_module_imported_late_counts(monkeypatch):
    # It has the name of a standard module, too.
    monkeypatch.setitem(sys.modules, "this", module := ModuleType("this"))
    module.__file__ = __file__
    digests = []
    for module.a in (1, 2, 1):
        digests.append(digest("def f():\n from this import a\n return a"))
    assert digests[0] == digests[2] != digests[1]


def test_a_distribution_counts_by_its_own_state():
    first, other = (rv_histogram(([1, n], [0, 1, 2]), density=False)() for n in (1, 2))
    before = fingerprint(first)
    np.random.random()
    assert fingerprint(first) == before != fingerprint(other)


def test_preprocessing_that_cannot_be_digested_is_never_shared():
    rows = (row for row in "a")
    assert passing_fingerprint(rows) != passing_fingerprint(rows)


def test_pandas_extension_types_lose_nothing():
    pd = pytest.importorskip("pandas")

    def frames():
        day = pd.to_datetime(["2020-01-01", None], utc=True)
        columns = [
            *(pd.array([2**60 + n, None], dtype="Int64") for n in (0, 1)),
            *(pd.array([text, None], dtype="string") for text in "ab"),
            *(pd.Categorical(["a", "b"], ordered=ordered) for ordered in (False, True)),
            *(pd.arrays.SparseArray([0, 1], fill_value=fill) for fill in (0, 1)),
            *(day, day + pd.Timedelta(1), day.tz_convert("Asia/Tokyo")),
            *(pd.cut([1, 2], bins) for bins in ([0, 2], [0, 3])),
        ]
        return [fingerprint(pd.DataFrame({"a": column})) for column in columns]

    assert frames() == frames() and len(set(frames())) == len(frames())


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_arrow_tables_count_by_their_values_not_their_chunks(library):
    module = pytest.importorskip(library)
    is_polars = library == "polars"
    make = module.DataFrame if is_polars else module.table
    join = module.concat if is_polars else module.concat_tables
    columns = {"n": [1, None, 3, 4], "text": ["a" * 20, "b", "c" * 30, None]}
    halves = [make({name: each[at : at + 2] for name, each in columns.items()}) for at in (0, 2)]
    assert fingerprint(join(halves)) == fingerprint(make(columns))
    edits = [{}, {"n": [1, 0, 3, 4]}, {"n": [1.0, None, 3, 4]}, {"text": list("abcd")}]
    assert len({fingerprint(make(columns | edit)) for edit in edits}) == len(edits)


@pytest.mark.parametrize("read", ["os.environ['SHIFT']", "os.getenv('SHIFT')"])
def test_an_environment_variable_counts(read, monkeypatch):
    exec(f"import os\ndef shift(): return {read}", namespace := {"__name__": "__main__"})
    digests = []
    for value in "121":
        monkeypatch.setenv("SHIFT", value)
        digests.append(fingerprint(namespace["shift"]))
    assert digests[0] == digests[2] != digests[1]


def test_pandas_eval_reads_globals_out_of_sight():
    namespace = {"__name__": "__main__", "pd": pytest.importorskip("pandas")}
    exec("def shift(): return pd.eval('SHIFT')", namespace)
    with pytest.raises(Undigestible, match=r"pd\.eval"):
        fingerprint(namespace["shift"])
