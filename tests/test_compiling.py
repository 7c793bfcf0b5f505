import sys

import numba

from embryokit._compiling import compiled
from embryokit.cli._messages import announcing_compilation


def test_a_loop_compiles_where_no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    double = compiled()(lambda x: 2 * x)
    assert double(21) == 42
    assert double.signatures


def test_a_terminal_is_told_once_that_loops_are_being_compiled(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with announcing_compilation():
        assert numba.njit(lambda: 1)() + numba.njit(lambda: 2)() == 3
    assert capsys.readouterr().err.count("Compiling") == 1
