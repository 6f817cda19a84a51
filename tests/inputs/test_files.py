import pytest

from rayflex.inputs.files import json_documents, yaml_documents
from rayflex.model.errors import BadInput


def saved(tmp_path, content):
    path = tmp_path / "file"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("read", [json_documents, yaml_documents])
def test_a_file_reads_the_same_however_windows_saved_it(tmp_path, read, encoding):
    assert read(saved(tmp_path, '{"a":\r\n "é"}\r\n'.encode(encoding))) == [{"a": "é"}]


def test_json_values_may_follow_one_another(tmp_path):
    assert json_documents(saved(tmp_path, '{"a": 1}{"a": 2}\n[]\n')) == [{"a": 1}, {"a": 2}, []]


def test_empty_yaml_documents_are_passed_over(tmp_path):
    assert yaml_documents(saved(tmp_path, "---\n---\na: 1\n---\n")) == [{"a": 1}]


def test_a_key_may_be_repeated_unchanged_or_override_a_merged_one(tmp_path):
    text = "a: &a {x: 1, x: 1}\nb: &b {<<: *a, x: 2}\nc: {<<: *b}"
    assert yaml_documents(saved(tmp_path, text)) == [{"a": {"x": 1}, "b": {"x": 2}, "c": {"x": 2}}]


@pytest.mark.parametrize(
    ("read", "content", "reason"),
    [
        (json_documents, "", "is empty"),
        (json_documents, '{\n"a": }', "line 2: not JSON"),
        (json_documents, "[" * 100_000, "nested too deeply"),
        (yaml_documents, "a: 1\n\tb: 2", "line 2: not YAML"),
        (yaml_documents, b"a: 1\nb: caf\xe9", "line 2: this is not UTF-8"),
        (yaml_documents, "a: &a [*a]", "alias holds itself"),
        (yaml_documents, "a: 1\nb: 2\na: 3", "line 3: not YAML: a is given twice"),
        (yaml_documents, "items: [1]\nitems: [2]", "put --- between documents"),
        (yaml_documents, "a:\n\tb: 2", "line 2: .* Indent with spaces"),
        (yaml_documents, "```yaml\na: 1\n```", "line 1: .* Remove Markdown's"),
        (yaml_documents, "a:\u00a01\nb: 2", "line 2: .* non-breaking space"),
    ],
    ids=range(11),
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, read, content, reason):
    with pytest.raises(BadInput, match=reason):
        read(saved(tmp_path, content))
