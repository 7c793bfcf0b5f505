import subprocess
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


def test_a_cache_ends_with_a_constant_or_kernel_of_another_file(tmp_path):
    header = "from embryokit._compiling import compiled\n"
    files = {
        "__init__": "",
        "sizes": "SIDE = 1",
        "other": "",
        "inner": f"{header}from .sizes import SIDE\n@compiled()\ndef side(): return SIDE",
        "outer": f"{header}from .inner import side\n@compiled()\ndef twice(): return 2 * side()",
    }
    (tmp_path / "loops").mkdir()

    def result_and_cache_hits(**changed):
        for name, text in changed.items():
            (tmp_path / f"loops/{name}.py").write_text(text)
        code = "from loops.outer import twice; print(twice(), len(twice.stats.cache_hits))"
        path = f"import sys; sys.path.append({str(tmp_path)!r}); "
        return subprocess.check_output([sys.executable, "-Bc", path + code], text=True).split()

    assert result_and_cache_hits(**files) == ["2", "0"]
    assert result_and_cache_hits(other="UNUSED = 1") == ["2", "1"]
    assert result_and_cache_hits(sizes="SIDE = 3") == ["6", "0"]
    assert result_and_cache_hits(inner=files["inner"] + " + 1") == ["8", "0"]
