"""Asks transformers how it tokenizes, for the tests of models/tokenizer.

    python.sh tokens.py            rewrites models/tokenizer/testdata
    python.sh tokens.py FOLDER...  reads a JSON list of texts from standard input,
                                   and prints one JSON answer for each folder

The texts here are model-written, and the tiny vocabularies are learned from them.
"""

import base64
import json
import random
import struct
import sys
import tempfile
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Tokenizer, normalizers, pre_tokenizers
from tokenizers.models import BPE
from tokenizers.trainers import BpeTrainer
from transformers import AutoTokenizer, T5Tokenizer

TESTDATA = Path(__file__).resolve().parents[2] / "models/tokenizer/testdata"

TEXTS = [
    "",
    " ",
    "When did the keeper leave the lighthouse?",
    " the keeper left , and then the ferry left . ",
    "the" + " " * 100 + "ferry",
    "  two before, three after   ",
    "one\n\n\nline \n \n later\n",
    "first\r\nsecond\r\n\r\n\tthird\t\tfourth",
    "I don't know; she's sure they'll say we've left, I'm told. He'd, you're",
    "DON'T 'Tis ''s ' s 'll' rock’n’roll",
    "Zoë's café in São Tomé",
    "Zoe\u0308's cafe\u0301 \u0301alone",
    "İZMİR Straße ΟΔΟΣ ǅ ﬁn Å",
    "a 🦀 met 👩‍👩‍👧 at 🇳🇴!☕\ufe0f",
    "灯台守は 渡し船で帰った。등대 \uf900x",
    "маяк منارة दीपस्तंभ",
    "1,204.50 km² ½ Ⅷ ٣٤ 3rd",
    "$5+tax=^_^ `a|b` ~ «so» — €9 ©",
    "no\u00a0break\u2003em\u3000wide\u2028line\u0085next \u00a0 x",
    "nul\x00l be\x07ll \x1cfs\x0bvt\x0cff so\u00adft ze\u200bro \ufeffbom \ufffd \ue000",
    "<s> the </s><pad> <mask> <|endoftext|> [CLS] a [SEP] [UNK]",
    "aaaaaaa eeee thethethe ##ing",
    "e" * 100 + " " + "e" * 101,
    "<turn>the keeper<turn> <turn><turn>s <turns> <TURN>",
    "a  <left>  b  <right>  c<both>d \t<both>\n",
    "tugboat, tugboats a_tugboat Tugboat (tugboat) étugboat",
    "<hide<turn>> New Harbour, NEW  HARBOUR, new harbour",
]

ADDED = [
    AddedToken("<turn>", normalized=False),
    AddedToken("<turn>s", normalized=False),
    AddedToken("<left>", lstrip=True),
    AddedToken("<right>", rstrip=True, normalized=False),
    AddedToken("<both>", lstrip=True, rstrip=True),
    AddedToken("tugboat", single_word=True),
    AddedToken("New Harbour"),
    AddedToken("<hide<turn>>", special=True),
]

BPE_FILES = ["vocab.json", "merges.txt"]
WORDPIECE_FILES = ["vocab.txt"]


@dataclass
class Variant:
    """A model folder: some of the shared vocabulary files, and JSON files of its own."""

    shared: list[str]
    files: dict[str, Any] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        for name in self.shared:
            (folder / name).write_bytes((TESTDATA / name).read_bytes())
        for name, content in self.files.items():
            (folder / name).write_text(json.dumps(content))


def departs(tokenizer: Any, text: str) -> bool:
    """Whether SentencePiece, which reask follows, reads a text otherwise than transformers' T5.

    That lets text spell a special token. It also normalises by grapheme, and so drops a mark after
    a character that it changes, and composes no letter that has several.
    """
    rules = tokenizer.backend_tokenizer.normalizer

    def is_mark(character: str) -> bool:
        return unicodedata.category(character)[0] == "M" or character == "\u200d"

    return any(token in text for token in tokenizer.all_special_tokens) or any(
        rules and is_mark(mark) and (is_mark(base) or rules.normalize_str(base) != base) for base, mark in pairwise(text)
    )


def answer(folder: Path, texts: list[str]) -> dict[str, Any]:
    """Describes a folder's tokenizer, and what it makes of each text."""
    tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True)
    encoded = tokenizer(
        texts,
        add_special_tokens=False,
        split_special_tokens=True,
        return_offsets_mapping=True,
        verbose=False,
    )
    size = max(tokenizer.get_vocab().values()) + 1
    chance = random.Random(0)
    cases = []
    for text, ids, offsets in zip(
        texts, encoded["input_ids"], encoded["offset_mapping"], strict=True
    ):
        byte_at = [0, *accumulate(len(character.encode()) for character in text)]
        # What a model might write: characters cut short, special and unused ids.
        noise = [
            *ids[1:8:2],
            *(chance.randrange(size + 2) for _ in range(4)),
            chance.randrange(5),
            size - 1,
        ]
        places: dict[str, Any] = {"offsets": [byte_at[offset] for pair in offsets for offset in pair]}
        if isinstance(tokenizer, T5Tokenizer):
            places = {"departs": True} if departs(tokenizer, text) else {}
        cases.append(
            {
                "ids": ids,
                **places,
                "decoded": tokenizer.decode(ids, skip_special_tokens=True),
                "noise": noise,
                "noise_decoded": tokenizer.decode(noise, skip_special_tokens=True),
            }
        )
    special = {
        role: getattr(tokenizer, f"{role}_token_id") for role in ("cls", "sep", "eos")
    }
    return {
        "size": size,
        **{role: -1 if id_ is None else id_ for role, id_ in special.items()},
        "cases": cases,
    }


def write_vocabularies() -> None:
    bpe = Tokenizer(BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = BpeTrainer(
        vocab_size=400,
        special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<|endoftext|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    bpe.train_from_iterator(TEXTS, trainer)
    bpe.model.save(str(TESTDATA))

    # WordPiece's trainer breaks ties at random, so the pieces are counted here.
    words: Counter[str] = Counter()
    for lowercase in (False, True):
        text = normalizers.BertNormalizer(lowercase=lowercase).normalize_str(
            " ".join(TEXTS)
        )
        words.update(
            word for word, _ in pre_tokenizers.BertPreTokenizer().pre_tokenize_str(text)
        )
    letters = sorted(set("".join(words)) - set("🦀船я"))  # some words must be unknown
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *letters,
        *("##" + letter for letter in letters),
    ]
    pieces += [word for word, count in words.items() if count > 2 and len(word) < 10]
    pieces += ["light", "##house", "##the", "e" * 20, "##" + "e" * 20]
    (TESTDATA / "vocab.txt").write_text(
        "".join(piece + "\n" for piece in dict.fromkeys(pieces)), encoding="utf-8"
    )


def plain(model_type: str, **settings: Any) -> Variant:
    """A folder without tokenizer.json."""
    variant = Variant(
        BPE_FILES if model_type in ("gpt2", "roberta") else WORDPIECE_FILES
    )
    variant.files["config.json"] = {"model_type": model_type}
    if settings:
        variant.files["tokenizer_config.json"] = settings
    return variant


def saved(start: Variant, **settings: Any) -> Variant:
    """What save_pretrained leaves once tokens are added, with some settings then changed."""
    with (
        tempfile.TemporaryDirectory() as source,
        tempfile.TemporaryDirectory() as target,
    ):
        start.write(Path(source))
        tokenizer = AutoTokenizer.from_pretrained(source)
        tokenizer.add_tokens(ADDED)
        tokenizer.save_pretrained(target)
        files = {
            path.name: json.loads(path.read_bytes())
            for path in sorted(Path(target).glob("*.json"))
        }
    files["tokenizer_config.json"].update(settings)
    return Variant([], files)


def character_map(rules: dict[str, str]) -> str:
    """Compiles rules as SentencePiece does, but gives each node of the trie 256 units of its own."""
    units, bases, replacements = {0: 256 << 10}, {b"": 256}, b""
    for source, replacement in rules.items():
        key = source.encode()
        for end, byte in enumerate(key, 1):
            node = bases[key[: end - 1]] ^ byte
            base = bases.setdefault(key[:end], 256 * (len(bases) + 1))
            units[node] = units.get(node, 0) | (node ^ base) << 10 | (end == len(key)) << 8 | byte
        units[bases[key]] = 1 << 31 | len(replacements)
        replacements += replacement.encode() + b"\0"
    trie = b"".join(struct.pack("<I", units.get(i, 0)) for i in range(256 * (len(bases) + 1)))
    return base64.b64encode(struct.pack("<I", len(trie)) + trie + replacements).decode()


def t5(rules: dict[str, str], **settings: Any) -> Variant:
    """A Unigram of most letters, and of the commonest parts of words, with random scores."""
    words = ["▁" + word for text in TEXTS for word in text.split() if "<" not in word and len(word) < 20]
    parts = Counter(word[i:j] for word in words for i in range(len(word)) for j in range(i + 2, len(word) + 1))
    pieces = sorted(set("".join(words)) - set("🦀船で帰я")) + [part for part, _ in parts.most_common(150)]
    chance = random.Random(0)
    vocabulary: list[Any] = [[special, 0] for special in ("<pad>", "</s>", "<unk>")]
    vocabulary += [[piece, -round(chance.uniform(2, 12), 3)] for piece in pieces]
    vocabulary += [["<extra_id_1>", 0], ["<extra_id_0>", 0]]
    pipeline: dict[str, Any] = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Precompiled", "precompiled_charsmap": character_map(rules)} if rules else None,
        "model": {"type": "Unigram", "unk_id": 2, "vocab": vocabulary},
    }
    settings |= {"tokenizer_class": "T5Tokenizer", "extra_ids": 2}
    return Variant([], {"tokenizer.json": pipeline, "tokenizer_config.json": settings})


def variants() -> dict[str, Variant]:
    older = plain("gpt2")
    older.files["added_tokens.json"] = {"<turn>": 400, "<left>": 401, "<right>": 402}
    older.files["special_tokens_map.json"] = {
        "eos_token": {"content": "</s>"},
        "sep_token": "<left>",
        "additional_special_tokens": ["<right>"],
    }
    listed = {
        "400": {"content": "<turn>", "special": False},
        "401": {"content": "<mask>", "special": True},
    }
    return {
        "gpt2": plain("gpt2"),
        "gpt2-older-files": older,
        "gpt2-saved": saved(plain("gpt2", add_prefix_space=True)),
        "roberta": plain("roberta"),
        "roberta-untrimmed": plain(
            "roberta", trim_offsets=False, added_tokens_decoder=listed
        ),
        "roberta-saved": saved(plain("roberta", add_prefix_space=True)),
        "roberta-generic": saved(
            plain("roberta"), tokenizer_class="PreTrainedTokenizerFast"
        ),
        "t5": t5({"\x07": "", "$": " dollars ", "ﬁ": "fi"}, clean_up_tokenization_spaces=True),
        "t5-saved": saved(t5({})),
        "bert": plain("bert"),
        "bert-accents": plain(
            "bert", strip_accents=False, tokenize_chinese_chars=False
        ),
        "bert-overridden": saved(
            plain("bert", do_lower_case=False), do_lower_case=True
        ),
        "distilbert-cased": plain(
            "distilbert", do_lower_case=False, clean_up_tokenization_spaces=True
        ),
    }


def regenerate() -> None:
    (TESTDATA / "variants").mkdir(parents=True, exist_ok=True)
    (TESTDATA / "texts.json").write_text(json.dumps(TEXTS, indent=0) + "\n")
    write_vocabularies()
    for name, variant in variants().items():
        with tempfile.TemporaryDirectory() as folder:
            variant.write(Path(folder))
            record = {
                "shared": variant.shared,
                "files": variant.files,
                **answer(Path(folder), TEXTS),
            }
        compact = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
        one_case_a_line = compact.replace('{"ids":', '\n{"ids":')
        (TESTDATA / "variants" / f"{name}.json").write_text(
            one_case_a_line + "\n", encoding="utf-8"
        )


def main(folders: list[str]) -> None:
    if not folders:
        regenerate()
        return
    texts = json.load(sys.stdin.buffer)
    for folder in folders:
        print(json.dumps(answer(Path(folder), texts)))


if __name__ == "__main__":
    main(sys.argv[1:])
