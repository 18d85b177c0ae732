import pytest

from semmem.runtime.embedding_language import is_foreign_sentence
from tests.support import CountingEmbedder

GERMAN = """Der Leuchtturm wurde im Herbst zum ersten Mal angezündet. Seine Linse kam mit dem Schiff
aus Frankreich. Im Winter blieb der Wärter oft wochenlang allein. Das Öl musste er jeden Abend nach
oben tragen. Heute läuft die Anlage ohne einen Menschen. Besucher dürfen nur im Sommer hinauf."""
ENGLISH = " ".join(
    f"The ferry that leaves from pier {n} is often late in winter." for n in range(40)
)
COMMAND = "semmem reindex --embedder multilingual --store"


@pytest.mark.parametrize(
    "text",
    [
        "Le gardien montait chaque soir pour allumer la lampe.",
        "El faro se encendió por primera vez en otoño.",
        "De vuurtoren is in de herfst voor het eerst ontstoken.",
        "Penjaga mercusuar itu tinggal sendirian selama musim hujan.",
        "«Смотритель каждый вечер поднимался наверх с маслом.»",
        "كان الحارس يصعد كل مساء ليشعل المصباح.",
        "השומר עלה בכל ערב להדליק את המנורה.",
        "चौकीदार हर शाम दीपक जलाने ऊपर जाता था।",
        "守塔人每天傍晚上去点灯。",
        "등대지기는 매일 저녁 불을 켜러 올라갔다.",
        "ผู้ดูแลขึ้นไปจุดตะเกียงทุกเย็น",
    ],
)
def test_a_sentence_in_another_language_is_noticed(text):
    assert is_foreign_sentence(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Phosphorylation of the kinase upregulates autophagy in hepatocytes.",
        "Connection refused, retrying upstream server, giving up.",
        "Jürgen Müller, Søren Ødegård, Nguyễn Văn Bình, Иван Петров, Ana de Souza.",
        "张伟、王芳、李娜、欧阳明月。",
        "中华人民共和国",
        "libxml zlib openssl numpy scipy",
        "Set max_retries, os.path.join, utf8 or kube-proxy.",
        "12,5 13,1 14,8 15,0 16,2.",
        "The sign said 禁止在此处停放车辆 and nothing else at all.",
    ],
)
def test_english_names_numbers_and_identifiers_are_not(text):
    assert not is_foreign_sentence(text)


@pytest.mark.both_record_stores
def test_a_store_is_warned_once_and_doctor_repeats_it(semmem, tmp_path):
    (first := tmp_path / "first.txt").write_text(GERMAN, encoding="utf-8")
    (second := tmp_path / "second.txt").write_text(GERMAN.replace(".", "!"), encoding="utf-8")
    told = semmem("ingest", first)
    assert (told.err.count(COMMAND), COMMAND in told.out) == (1, False)
    assert COMMAND not in semmem("ingest", second, "--namespace", "other").err
    checked = semmem("doctor")
    assert (checked.status, COMMAND in checked.err) == (0, True)


def test_the_whole_store_counts_however_it_arrived(memory, caplog):
    memory.ingest(ENGLISH, source="ferries")
    memory.flush()
    memory.ingest(GERMAN, source="lighthouse")
    memory.flush()
    assert COMMAND not in caplog.text
    for number in range(12):
        memory.remember(f"Die Fähre {number} legt bei starkem Wind überhaupt nicht ab.")
        memory.flush()
    assert caplog.text.count(COMMAND) == 1


def test_code_and_tables_do_not_count(memory, caplog):
    sentences = GERMAN.replace("\n", " ").split(". ")
    code = "\n\n".join(f"def f{n}():\n    pass  # {each}." for n, each in enumerate(sentences))
    table = "".join(f"| {n} | {each}. |\n" for n, each in enumerate(sentences))
    memory.ingest(f"```python\n{code}\n```\n\n| n | text |\n|---|---|\n{table}", source="a.md")
    memory.flush()
    assert memory.stats().facts >= 5
    assert COMMAND not in caplog.text


def test_nothing_is_said_of_an_embedder_that_may_read_it(open_memory, caplog):
    own = CountingEmbedder()
    own.name = "own"
    memory = open_memory(embedder=own)
    memory.ingest(GERMAN, source="lighthouse")
    memory.flush()
    memory.doctor()
    assert COMMAND not in caplog.text
