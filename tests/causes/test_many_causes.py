"""More causes than the console holds."""

from support import seed


def test_groups_add_up_and_the_console_says_what_it_leaves_out(hospital):
    hospital.env = {}
    seed.many_causes(hospital, routes=51, each=100)
    routes = hospital.json("causes", "--by", "route")
    assert {(r["backlog"], r["causes"], sum(r["trend"])) for r in routes} == {(100, 100, 100)}

    terminal = hospital.console(size=(80, 24))
    terminal.type("2")
    terminal.wait_for_text("5,100 entries in 5,100 causes; only the top 5,000 rows")
    print(terminal.text)
    terminal.type("/route:topic-51\r")
    terminal.wait_for_text("100 entries in 100 causes")
    assert "only the top" not in terminal.text
