from npu_tui.cli import main

main()
