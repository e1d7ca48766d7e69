from manual.lists import PAGE, page_text

PAGE.write_text(page_text(), encoding="utf-8")
