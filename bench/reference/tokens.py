"""Asks transformers how it tokenizes, for the tests of models/nn/tokenizer.

    python.sh tokens.py            rewrites models/nn/tokenizer/testdata
    python.sh tokens.py FOLDER...  reads a JSON list of texts from standard input,
                                   and prints one JSON answer for each folder
    python.sh tokens.py --chat FOLDER...  does the same for a list of conversations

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

from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    normalizers,
    pre_tokenizers,
    processors,
)
from tokenizers.models import BPE, Unigram
from tokenizers.trainers import BpeTrainer
from transformers import AutoTokenizer, T5Tokenizer

TESTDATA = Path(__file__).resolve().parents[2] / "models/nn/tokenizer/testdata"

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
    """Whether SentencePiece, which reask follows, reads a text otherwise than transformers' Unigram.

    That lets text spell a special token. It also normalises by grapheme, and so drops a mark after
    a character that it changes, and composes no letter that has several.
    """
    rules = tokenizer.backend_tokenizer.normalizer

    def is_mark(character: str) -> bool:
        return unicodedata.category(character)[0] == "M" or character == "\u200d"

    return any(token in text for token in tokenizer.all_special_tokens) or any(
        rules and is_mark(mark) and (is_mark(base) or rules.normalize_str(base) != base) for base, mark in pairwise(text)
    )


def read(folder: Path) -> Any:
    """Loads a tokenizer, and puts back the splitting of digits, with which SmolLM2 was trained."""
    tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True)
    file = folder / "tokenizer.json"
    if file.exists() and b'"individual_digits"' in file.read_bytes():
        tokenizer.backend_tokenizer.pre_tokenizer = Tokenizer.from_file(str(file)).pre_tokenizer
    return tokenizer


def holds_offsets(tokenizer: Any) -> bool:
    """Whether a reader may have this tokenizer. transformers misplaces what follows a byte that BPE lacks."""
    backend = tokenizer.backend_tokenizer
    if isinstance(backend.model, BPE):
        return isinstance(backend.pre_tokenizer, pre_tokenizers.ByteLevel)
    return not isinstance(tokenizer, T5Tokenizer)


def misplaces(tokenizer: Any, text: str) -> bool:
    """Whether transformers' Unigram leaves an accent that it composes out of the offsets, which reask keeps."""
    return bool(tokenizer.backend_tokenizer.normalizer) and not unicodedata.is_normalized("NFC", text)


def prompts(folder: Path, conversations: list[Any]) -> list[dict[str, Any]]:
    """Writes each conversation as a prompt, on the day that reask takes for today."""
    tokenizer = read(folder)
    options = {"add_generation_prompt": True, "enable_thinking": False, "date_string": "26 Jul 2024"}
    return [
        {
            "text": tokenizer.apply_chat_template(messages, tokenize=False, **options),
            "ids": tokenizer.apply_chat_template(messages, return_dict=False, **options),
        }
        for messages in conversations
    ]


def answer(folder: Path, texts: list[str]) -> dict[str, Any]:
    """Describes a folder's tokenizer, and what it makes of each text."""
    tokenizer = read(folder)
    unigram = isinstance(tokenizer.backend_tokenizer.model, Unigram)
    pair = tokenizer("the keeper", "left")
    config = folder / "config.json"
    if config.exists() and json.loads(config.read_bytes()).get("model_type") == "distilbert":
        pair.pop("token_type_ids", None)  # the model takes none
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
        if unigram and departs(tokenizer, text):
            places = {"departs": True}
        elif not holds_offsets(tokenizer) or unigram and misplaces(tokenizer, text):
            places = {}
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
        "pair": pair["input_ids"],
        "segments": pair.get("token_type_ids", [0] * len(pair["input_ids"])),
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


def encoder(name: str, specials: list[str], rules: dict[str, str], **settings: Any) -> Variant:
    """T5's pieces under the special tokens of another class, of which the fourth is the unknown one."""
    variant = t5(rules)
    model = variant.files["tokenizer.json"]["model"]
    model.update(unk_id=3, vocab=[[special, 0.0] for special in specials] + model["vocab"][3:-2])
    variant.files["tokenizer_config.json"] = {"tokenizer_class": name, **settings}
    return variant


def built(tokenizer: Tokenizer, name: str, **settings: Any) -> Variant:
    files = {"tokenizer.json": json.loads(tokenizer.to_str()), "config.json": {"model_type": "llama"}}
    return Variant([], files | {"tokenizer_config.json": {"tokenizer_class": name, **settings}})


def byte_level(split: Any, specials: list[str], regex: bool = False, **options: Any) -> Tokenizer:
    """Learns across the ends of words, so that a word that is cut wrongly gives other tokens."""
    tokenizer = Tokenizer(BPE(**options))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = BpeTrainer(vocab_size=500, initial_alphabet=alphabet, max_token_length=5, show_progress=False)
    tokenizer.train_from_iterator(TEXTS + ["7777  7\n\n7.\n'S"] * 3, trainer)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [split, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=regex)]
    )
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(specials)
    return tokenizer


def byte_level_variants() -> dict[str, Variant]:
    def split(digits: str) -> Any:
        pattern = (
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
            + digits
            + r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        )
        return pre_tokenizers.Split(Regex(pattern), "isolated")

    chatml = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    smol = built(byte_level(pre_tokenizers.Digits(True), chatml, regex=True), "GPT2Tokenizer")
    pieces = smol.files["tokenizer.json"]["model"]["vocab"]
    pieces["unused"] = pieces.pop("\u0104")  # the byte 0x04

    qwen = byte_level(split(r"\p{N}"), chatml)
    qwen.normalizer = normalizers.NFC()
    qwen.add_tokens([AddedToken(token, normalized=False) for token in ("<think>", "</think>", "<turn>")])

    bos, eos = "<|begin_of_text|>", "<|eot_id|>"
    llama = byte_level(split(r"\p{N}{1,3}"), [bos, "<|start_header_id|>", "<|end_header_id|>", eos], ignore_merges=True)
    template = processors.TemplateProcessing(f"{bos} $A", f"{bos} $A {bos}:1 $B:1", [(bos, llama.token_to_id(bos))])
    llama.post_processor = processors.Sequence([processors.ByteLevel(trim_offsets=False), template])
    llama3 = built(llama, "PreTrainedTokenizerFast", bos_token=bos, eos_token=eos)
    del llama3.files["tokenizer.json"]["model"]["merges"][::5]  # leaves words that only ignore_merges finds
    return {"smollm": smol, "qwen": built(qwen, "Qwen2Tokenizer", eos_token="<|im_end|>"), "llama3": llama3}


def llama2_variants() -> dict[str, Variant]:
    learner = Tokenizer(BPE())
    learner.pre_tokenizer = pre_tokenizers.Metaspace()
    plain_texts = [text for text in TEXTS if text.isascii() and "<" not in text] + ["Zoë café"]
    learner.train_from_iterator(plain_texts, BpeTrainer(vocab_size=150, show_progress=False))
    model = json.loads(learner.to_str())["model"]
    specials = ["<unk>", "<s>", "</s>"]
    pieces = [*specials, *(f"<0x{byte:02X}>" for byte in range(256)), *model["vocab"], "▁▁"]
    merges = [*map(tuple, model["merges"]), ("▁", "▁")]
    ids = {piece: i for i, piece in enumerate(pieces)}
    llama = Tokenizer(BPE(ids, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    llama.add_special_tokens(specials)
    llama.add_tokens(ADDED[:1])
    llama.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    llama.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1)]
    )
    llama.post_processor = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])
    return {
        "llama2": built(llama, "LlamaTokenizer"),
        "llama2-legacy": built(llama, "LlamaTokenizer", legacy=True),
        "llama2-generic": built(llama, "PreTrainedTokenizerFast", bos_token="<s>", eos_token="</s>"),
    }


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
    rules = {"\t": " ", "\n": " ", "ﬁ": "fi"}
    xlmr = encoder("XLMRobertaTokenizer", ["<s>", "<pad>", "</s>", "<unk>"], rules)
    deberta = ["[PAD]", "[CLS]", "[SEP]", "[UNK]"]
    return {
        **byte_level_variants(),
        **llama2_variants(),
        "xlmr": xlmr,
        "deberta": encoder("DebertaV2Tokenizer", deberta, rules, do_lower_case=False),
        "deberta-composed": saved(encoder("DebertaV2Tokenizer", deberta, {})),
        "electra": plain("electra"),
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
    describe: Any = answer
    if folders[0] == "--chat":
        describe, folders = prompts, folders[1:]
    for folder in folders:
        print(json.dumps(describe(Path(folder), texts)))


if __name__ == "__main__":
    main(sys.argv[1:])
