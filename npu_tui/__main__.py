from npu_tui.cli import run

run()
