from frx.render.messages import template_names
from frx.rulebook import cache
from frx.rulebook.load import load_rulebook


def test_the_kept_rulebook_is_the_same_and_damage_to_it_does_no_harm(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    built = load_rulebook([], template_names)
    (entry,) = tmp_path.glob("frx/*.pickle")
    assert cache.load(entry) == built
    entry.write_bytes(entry.read_bytes()[:999])
    assert load_rulebook([], template_names) == built


def test_an_edited_file_gets_another_entry(write):
    assert cache.entry_for([write("a: 1", "a.yaml")]) != cache.entry_for([write("a: 2", "a.yaml")])


def test_the_same_files_in_other_layers_get_another_entry(write):
    one, other = write("a: 1", "a.yaml"), write("a: 2", "b.yaml")
    assert cache.entry_for([one, other]) != cache.entry_for([one], [other])
