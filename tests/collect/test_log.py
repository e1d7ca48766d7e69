from npu_tui.collect.log import HEAD_CHARACTERS, LINE_CHARACTERS, CollectLog


def test_lines_are_whole_and_printable_however_the_bytes_are_cut(tmp_path):
    shown = []
    log = CollectLog(tmp_path / "log", shown.append)
    for byte in "\x1b[31m核\x1b[0m [/x]\r\n10%\r20%\n".encode() + b"\xff\x08 no line end":
        log.feed(bytes([byte]))
    log.finish()
    assert shown == ["核 [/x]", "10%", "20%", "\ufffd? no line end"]
    assert log.path.read_text().splitlines() == shown


def test_a_flood_keeps_its_start_and_its_end_and_counts_the_rest(tmp_path):
    shown = []
    log = CollectLog(tmp_path / "log", shown.append)
    for start in range(0, 200_000, 500):
        log.feed(b"".join(b"%049d\n" % number for number in range(start, start + 500)))
    log.finish()
    for lines in (shown, log.path.read_text().splitlines()):
        numbers = [int(line) for line in lines if line.isdigit()]
        left_out = sum(int(line[1:].split()[0].replace(",", "")) for line in lines if "left out" in line)
        assert (numbers[0], numbers[-1], len(numbers) + left_out) == (0, 199_999, 200_000)
        assert numbers == sorted(numbers)
    assert len(shown) < 10_000
    assert log.path.stat().st_size < HEAD_CHARACTERS + 100_000


def test_an_endless_line_is_cut(tmp_path):
    shown = []
    log = CollectLog(tmp_path / "log", shown.append)
    log.feed(b"y" * 60_000)
    assert shown == ["y" * LINE_CHARACTERS]
