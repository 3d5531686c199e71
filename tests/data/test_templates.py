import pytest

from zoo import ZooError
from zoo.data.templates import prompts_for, read_templates


def test_the_cifar_set_has_the_18_published_prompts():
    prompts = set(read_templates("cifar10"))
    assert len(prompts) == 18
    assert {"a photo of a {}.", "a blurry photo of the {}.", "a photo of a big {}."} < prompts


def test_a_file_as_windows_saves_it(tmp_path):
    (tmp_path / "t.txt").write_bytes(b"\xef\xbb\xbfa {}\r\n\r\n the {} {x} \r\n")
    prompts = prompts_for(["sea_lion"], read_templates(tmp_path / "t.txt"))
    assert prompts == [["a sea lion", "the sea lion {x}"]]


def test_a_prompt_without_a_place_for_the_class_is_refused(tmp_path):
    (tmp_path / "t.txt").write_text("a {}\na cat\n")
    with pytest.raises(ZooError, match="line 2"):
        read_templates(tmp_path / "t.txt")
    with pytest.raises(ZooError, match="has no"):
        read_templates("a photo")
