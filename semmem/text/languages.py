"""Which language a paragraph is in, as far as that decides where its sentences end."""

import re
from typing import NamedTuple


class Language(NamedTuple):
    code: str
    # Its commonest words, many of which open sentences.
    common: frozenset[str]
    # Abbreviations that seldom end a sentence, and that sentencex may not know.
    abbreviations: frozenset[str]
    # Whether "3." is an ordinal number.
    has_dotted_ordinals: bool


# For each language: its common words, and then its abbreviations.
_WORDS = {
    "en": "the and of was is to with for in a an on at by it that this are as be from or not we i "
    "you he she they have has had do my me no so but his her were will can |",
    "de": "der die das den dem des und von wurde ist ein eine einer nicht mit für im am zum zur "
    "auf er sie es wir ich in bei nach dann aber auch sind hat | bzw ggf abs nr vgl evtl inkl sog",
    "fr": "le la les un une des du de et est dans pour que qui il elle ils nous ce cette au aux à "
    "en sur par avec mais | mme mmes mlle mm me av apr bd env art chap éd st ste tél pr boul",
    "es": "el la los las un una de del y es en que por con para se al su pero fue como este esta "
    "| sr sra srta sres dra pág págs núm art avda av aprox ud uds lic ing cap tel dña excmo",
    "it": "il lo la gli le un una di del della e è che per con non nel nella al alla sono da ma in "
    "| sig dott prof avv ing pag pagg art cap tel on arch geom rag cfr",
    "pt": "o os a as um uma de do da dos das e é em no na que para com não foi ao por mas ele ela "
    "| sr sra dra av pág págs art prof profa eng núm tel exmo exma aprox séc",
    "nl": "de het een en van is dat op te met voor niet zijn hij zij ze we er aan bij ook in naar "
    "| dhr mevr mw bijv blz nr ir drs mr prof ong zgn resp art",
    "pl": "w i z na się nie do jest że to od po przy dla oraz był była ale jak ten "
    "| ul al ok tzw np tj prof dr mgr inż godz nr str ok św im woj tys mln art ust pkt",
    "cs": "a v se na je že to z do byl byla pro ve jako ale který dne od po "
    "| např tzv str ing mgr tj tzn sv mudr judr doc prof odst ul",
    "sk": "a v sa na je že to z do bol bola pre vo ako ale ktorý dňa od po "
    "| napr tzv str ing mgr tj sv mudr judr doc prof ods ul",
    "hr": "i je u se na da za su od bio bila kao ali koji iz | npr tzv str br prof dr sv god tj ul",
    "sl": "in je v se na da za so od bil bila kot ali ki iz | npr str št prof dr sv tj ul oz",
    "da": "og i at det den en er til på af med for ikke der de har blev jeg vi han hun fra "
    "| kl ca nr hr fr pga inkl ekskl evt jf stk tlf",
    "no": "og i at det den en er til på av med for ikke som de har ble jeg vi han hun fra å "
    "| kl ca nr pga inkl ekskl evt jf stk tlf",
    "sv": "och i att det den en är till på av med för inte som de har var jag vi han hon från "
    "| kl ca nr pga inkl exkl ev jfr st tel sid",
    "fi": "ja on ei se että oli hän ovat mutta kun myös joka tai sekä vuonna tämä "
    "| esim mm ns klo ks prof tri puh",
    "et": "ja on ei see et oli ta kui aga ka mis või ning aastal | nt nn lk hr pr prof vt",
    "hu": "a az és hogy nem egy is volt van meg de ez mint már | pl dr kb ún ill id ifj ld krt",
    "tr": "ve bir bu da de için ile olarak çok daha gibi sonra ama o "
    "| prof dr doç av sn bkz örn vb cad sok mah no yrd",
    "ro": "și în de la un o cu pe este că din pentru care nu fost | dl dna str nr prof dr art pag",
    "ru": "и в не на что с по он она это как из к для был была но мы "
    "| ул рис см стр проф им тыс млн млрд руб табл гг вв акад пр обл ок напр",
    "uk": "і в у не на що з він вона це як до для був була але ми та "
    "| вул рис див стор проф ім тис млн млрд грн табл рр обл напр",
    "bg": "и в не на че с от той тя това като за да се е са | ул бул стр проф гр напр хил млн",
    "el": "και το η ο του της των στην στο να με για από είναι τα οι | σελ βλ αρ οδ καθ δρ κα",
}
_DOTTED_ORDINALS = ("de", "pl", "cs", "sk", "hr", "sl", "da", "no", "fi", "et", "hu", "tr")
# Letters that few of these languages have. They tell what a short sentence is in.
_LETTERS = {
    "de": "äöüß",
    "fr": "àâçèéêîôùœ",
    "es": "áéíóúñ¿¡",
    "it": "àèìòù",
    "pt": "ãõçáéêíóú",
    "pl": "ąćęłńśźż",
    "cs": "ěřůčšžý",
    "sk": "ľĺôčšžý",
    "hr": "ćđčšž",
    "sl": "čšž",
    "da": "æøå",
    "no": "æøå",
    "sv": "åäö",
    "fi": "äö",
    "et": "õäöü",
    "hu": "őűáéöü",
    "tr": "ğışçİüö",
    "ro": "ășțâî",
    "ru": "ыэёаеои",
    "uk": "іїєаеои",
    "bg": "ъаеои",
    "el": "αεοι",
}
_LANGUAGES = [
    Language(code, frozenset(common.split()), frozenset(short.split()), code in _DOTTED_ORDINALS)
    for code, words in _WORDS.items()
    for common, _, short in [words.partition("|")]
]
ENGLISH = _LANGUAGES[0]
_FOREIGN = {word for each in _LANGUAGES for word in each.common} - ENGLISH.common
# Words in lower case, and the first of a sentence. A capital elsewhere marks a name or an initial.
_WORD = re.compile(r"(?:^|(?<=[.!?] ))[^\W\d_]+(?= )|(?<=[ (])[^\W\dA-Z_]+(?=[ ,])")
_BEFORE_A_STOP = re.compile(r"\b([^\W\d_]{2,5})\. ")
_SAMPLE = 1_500
_FEWEST_SIGNS = 2


def language_of(text: str) -> Language:
    """English, unless the text has more signs of another language."""
    sample = text[:_SAMPLE]
    words = {word.lower() for word in _WORD.findall(sample)}
    if sample.isascii() and words.isdisjoint(_FOREIGN):
        return ENGLISH
    stopped = {word.lower() for word in _BEFORE_A_STOP.findall(sample)}
    letters = set(sample)

    def signs(language: Language) -> int:
        common = len(language.common & words)
        has_letters = not letters.isdisjoint(_LETTERS.get(language.code, ""))
        if not common and not has_letters:
            return 0
        return common + has_letters + len(language.abbreviations & stopped)

    likeliest = max(_LANGUAGES, key=signs)
    has_its_own = likeliest.common & words - ENGLISH.common or not sample.isascii()
    return likeliest if has_its_own and signs(likeliest) >= _FEWEST_SIGNS else ENGLISH
