"""Upkeep from end to end: the simulator's trial, and the console's section. upkeep_test.cc has the rules."""

from selenium.webdriver.support.ui import WebDriverWait
from test_console import console, url  # noqa: F401
from test_operating import write_room_images


def test_offered_frames_restore_a_redecorated_level_and_move_nothing(shell):
    trial, _ = shell.run_json("bellhop-sim", "trials", "--task", "upkeep", "--count", 1, "--seed", 1)
    assert (trial["office"], trial["kitchen"]) == ("changed", "changed")
    assert (trial["moved_views"], trial["mislabeled"]) == (0, 0)
    assert trial["redecorated_percent"] < 55
    assert trial["restored_percent"] > 75


def test_console_shows_counts_and_sets_consent(bare_shell, console):  # noqa: F811
    write_room_images(bare_shell, "photos/3", [1, 2])
    bare_shell("bellhop", "map", "import", "site", "photos")
    bare_shell("bellhop", "localize", "--map", "site", "--track", "photos/3/room1/a.jpg")
    console.browser.refresh()
    console.find_element("//div[@id='upkeep']//tr[td[1]='3/room1'][td[4]='100% of 1']")
    console.find_element("//label[contains(., 'Collect robots')]/input").click()
    console.browser.switch_to.alert.accept()
    WebDriverWait(console.browser, 30, 0.05).until(
        lambda browser: browser.find_elements("css selector", "#upkeep label:nth-child(2) input:checked")
    )
    assert bare_shell.run_json("bellhop", "map", "settings", "site")[0]["collect_frames"]
