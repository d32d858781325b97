from fsmr.cli.terminal import Progress

CALL = 'job "t": the mapper, on ' + "deep/" * 30 + "a.yaml"


def test_a_log_names_each_slow_call_once(capsys):
    progress = Progress()
    for calls in ([CALL], [CALL], [CALL, "other\x1b"], []):
        progress.slow_calls(calls)
    assert capsys.readouterr().err == f"still running: {CALL}\nstill running: other?\n"


def test_a_terminal_names_slow_calls_in_one_line_that_fits(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    progress = Progress()
    progress.progress("mapping", 1, 2)
    progress.slow_calls([CALL, "other"])
    progress.slow_calls([])
    _, named, bar = capsys.readouterr().err.replace("\x1b[K", "").split("\r")
    assert named.startswith('still running: job "t"')
    assert named.endswith("a.yaml and 1 more")
    assert len(named) < 80
    assert bar.endswith("1/2")
