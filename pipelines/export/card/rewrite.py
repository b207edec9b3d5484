"""Rewrites questions as reask does, with the model and the reask.json in this folder.

It needs transformers 5 and PyTorch, and peft if the folder holds an adapter.
"""

import importlib
import json
import re
import string
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

Turns = Sequence[tuple[str, str | None]]
PRONOUNS = {"he", "him", "his", "she", "her", "hers", "it", "its", "they", "them", "their", "theirs"}
PRONOUNS |= {"this", "that", "these", "those", "there"}
COMMON = (
    "a about also am an and any are as at be been but by can could did do does for from had has have "
    "he her him his how i if in into is it its me more my no not of on one or other our she should so some than that "
    "the their them there these they this those to was we were what when where which who why will with would you your"
)
ME, YOU, LABEL = r"\b(i|my)\b", r"\b(you|your)\b", r"\b(?-i:[QA]): "
EXISTENCE = r"\b(is|are|was|were)(n['\u2019]t)? there\b|\bthere (is|are|was|were|be)\b"
QUESTION_WORD = (
    r"^(what|when|where|which|who|whom|whose|why|how|am|is|are|was|were|do|does|did|can|could|will|would|should|may"
    r"|has|have)\b"
)


def one_line(text: str | None) -> str:
    """Unlike str.split, reask does not take the separators U+001C to U+001F for white space."""
    return "I don't know." if text is None else re.sub(r"[^\S\x1c-\x1f]+", " ", text).strip(" ")


def bare(text: str) -> list[str]:
    return "".join(" " if unicodedata.category(c)[0] == "P" else c for c in text).casefold().split()


def content_words(text: str) -> list[str]:
    return [word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.lower()) if word != "s"]


def content(text: str) -> set[str]:
    return set(content_words(text))


def words(text: str) -> list[str]:
    return re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(str.maketrans("", "", string.punctuation))).split()


def matches(pattern: str, text: str) -> int:
    return len(re.findall(pattern, text, re.IGNORECASE | re.ASCII))


def asks(text: str) -> bool:
    opens_as_question = matches(QUESTION_WORD, text) > 0 and not text.lower().startswith("do not")
    return "?" in text or (opens_as_question and not text.endswith("."))


def denies(text: str) -> bool:
    untagged = re.sub(r"(\bor not|, \w+n['\u2019]t \w+) ?\?", "", text, flags=re.IGNORECASE | re.ASCII)
    return matches(r"\b(no|not|nope|never|cannot)\b|n['\u2019]t\b", untagged) > 0


def lacking(text: str, other: str) -> set[str]:
    """Gives the stems of a text's content words that another text does not have."""
    stems = {word[:5] for word in content(text) - content(COMMON) if len(word.encode()) > 2}
    return stems - {word[:5] for word in content(other)}


def request_of(message: str) -> str:
    sentences = re.findall(r".+?(?:[.!?] |$)", message)
    return "".join([sentence for sentence in sentences if "?" in sentence] or sentences[-1:])


def invents(text: str, said: str, examples: list[str]) -> bool:
    new_words = lacking(text, said)
    new_numbers = set(re.findall("[0-9]+", text)) - set(re.findall("[0-9]+", said))
    return len(new_words) > 1 or bool(new_numbers) or lacking(text, " ".join([said, *examples])) != new_words


def altered(text: str, question: str, history: Turns, said: str, examples: list[str]) -> bool:
    """Tells whether a rewrite has lost the user's voice or meaning. The examples are the prompt's rewrites."""
    request = request_of(question)
    replies = bool(history) and (history[-1][1] or "").rstrip().endswith("?")
    more_me, more_you, more_labels = (matches(word, text) - matches(word, question) for word in (ME, YOU, LABEL))

    answers = (asks(question) and (not asks(text) or text.endswith("."))) or more_labels > 0
    is_reply = not asks(question) and (replies or matches(r"^(yes\b|(no|not|nope|do not)\W*$)", question) > 0)
    lost_me = asks(question) and matches(ME, request) > 0 and matches(ME, text) == 0
    gained_me = not asks(text) and matches(ME, text) > 0 and matches(ME, question) == 0
    changes_speaker = more_you > 0 or more_you < 0 < more_me or lost_me or gained_me
    changes_negation = not denies(question) if denies(text) else denies(request) or (replies and denies(question))
    completes_condition = matches(r"^if\b", text) > 0 and "," in text and matches(r"\bif\b[^,]*,", question) == 0
    repeats = any(content_words(asked) == content_words(text) for asked, _ in history)
    changes_words = invents(text, f"{said} {question}", examples) or len(lacking(request, request_of(text))) > 2
    return any((answers, is_reply, changes_speaker, changes_negation, completes_condition, repeats, changes_words))


class Rewriter:
    def __init__(self, folder: str | Path = Path(__file__).parent, device: str = "cpu") -> None:
        settings = json.loads((Path(folder) / "reask.json").read_text(encoding="utf-8"))
        self.layout, self.decoding = settings["prompt"], settings["decoding"]
        if (Path(folder) / "adapter_config.json").exists():
            importlib.import_module("peft")  # without it, transformers ignores the adapter
        config: Any = transformers.AutoConfig.from_pretrained(folder)
        self.t5 = config.is_encoder_decoder
        auto: Any = transformers.AutoModelForSeq2SeqLM if self.t5 else transformers.AutoModelForCausalLM
        self.model = auto.from_pretrained(folder, dtype=torch.float32).to(device).eval()
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)
        self.ends = self.find_ends(config)
        self.end = self.ends[0]
        self.model.get_output_embeddings().register_forward_hook(self.merge_ends)

        # The folder says which token starts a text, and only reask.json says how to decode.
        starts = [getattr(c, "decoder_start_token_id", None) for c in (self.model.generation_config, config)]
        start = next((token for token in starts if token is not None), 0) if self.t5 else None
        self.model.generation_config = transformers.GenerationConfig(decoder_start_token_id=start)

        framed = self.tokenizer("a", return_special_tokens_mask=True)
        first = framed.special_tokens_mask.index(0)
        self.before, self.after = framed.input_ids[:first], framed.input_ids[first + len(self.ids("a")) :]
        if self.t5 and self.end not in self.after:
            self.after.append(self.end)

    def find_ends(self, config: Any) -> list[int]:
        """Lists the tokens that end a text: those of the generation settings, and the tokenizer's."""
        stated = self.model.generation_config.eos_token_id
        stated = config.eos_token_id if stated is None else stated
        stated = stated if isinstance(stated, list) else [stated]
        own = self.tokenizer.eos_token_id
        ends = [own, *stated] if self.t5 else [*stated, own]
        return [end for end in dict.fromkeys(ends) if end is not None and 0 <= end < config.vocab_size]

    def merge_ends(self, _layer: Any, _inputs: Any, logits: torch.Tensor) -> torch.Tensor:
        """Gives the first end token the probability of them all."""
        logits[..., self.end] = logits[..., self.ends].logsumexp(-1)
        logits[..., self.ends[1:]] = -1e9
        return logits

    def __call__(self, question: str, history: Turns = (), title: str = "", section: str = "") -> str:
        """history has the earlier questions with their answers, oldest first; None is no answer."""
        count, titles = len(history), [text for text in (title, section) if text.strip() and self.layout["titles"]]
        chats = self.layout.get("chat", False)
        if chats and not count and not titles and "{history}" in self.layout["template"]:
            return question  # nothing was said that it could refer to
        if self.layout["history"] >= 0:
            count = min(count, self.layout["history"])
        if self.layout.get("utterances"):
            pairs = (self.layout["utterances"] - 1) // 2
            count, titles = min(count, pairs), titles if len(history) < pairs else []
        turns = [(one_line(asked), one_line(said)) for asked, said in history[len(history) - count :]]
        if most := self.layout.get("answer_words"):
            answered = [said is not None for _, said in history[len(history) - count :]]
            turns = [(q, " ".join(a.split()[:most]) if cut else a) for (q, a), cut in zip(turns, answered, strict=True)]
        appends = self.layout.get("append", False)  # the model writes only what to put after the question
        lay_out = self.from_template if self.layout.get("template") else self.prompt
        prompt = lay_out(one_line(question), turns, titles)
        copy = [] if appends else self.ids(("" if chats else " ") + one_line(question))
        if len(prompt) > self.layout["max_tokens"] or len(copy) >= self.decoding["max_tokens"]:
            return question

        avoid = self.decoding.get("avoid", [])
        if self.decoding.get("grounded") and not matches(YOU, question):  # so that the user's "I" stays "I"
            avoid = [*avoid, "you", "your"]
        if self.decoding.get("grounded") and matches(EXISTENCE, question):  # whose "there" refers to nothing
            avoid = [word for word in avoid if word != "there"]
        guesses = self.guess(prompt, avoid) if self.decoding.get("guesses") else []
        written = guesses[0][0] if guesses else self.write(prompt, [], avoid)
        text = self.spell(written)
        if appends:
            text = f"{question} {text}".removesuffix(" ")
        elif chats and bare(text) and bare(text) == bare(question):
            text = question
        needed = [word for word in words(question) if word not in PRONOUNS]
        kept = 1 - sum(word not in words(text) for word in needed) / max(len(needed), 1)
        if re.match("(Q|A|Question|Title):", text):  # it went on with its prompt
            kept = 0
        unspelled = self.t5 and self.tokenizer.unk_token_id in written + copy
        usable = text and written[-1] == self.end and not unspelled and kept >= self.decoding.get("keep", 0)
        if self.decoding.get("grounded") and text != question:
            said = " ".join([title, section, *(f"{q} {a or ''}" for q, a in history)])
            examples = [example["rewrite"] for example in self.layout.get("examples", [])]
            grounded = bool(content(text) & content(said) - content(question) - content(COMMON))
            usable = usable and grounded and not altered(text, one_line(question), history, said, examples)
        if not usable:
            return question
        return self.weighted(question, guesses) if guesses else text

    def generate(self, prompt: list[int], begun: list[int], avoid: list[str], most: int, **options: Any) -> Any:
        """Continues a prompt after the first tokens of its text."""
        ids = torch.tensor([prompt if self.t5 else prompt + begun], device=self.model.device)
        if self.t5 and begun:
            start = self.model.generation_config.decoder_start_token_id
            options["decoder_input_ids"] = torch.tensor([[start, *begun]], device=self.model.device)
        avoided = [space + form for word in avoid for form in (word, word.title()) for space in ("", " ")]
        if banned := [tokens[0] for tokens in map(self.ids, avoided) if len(tokens) == 1]:
            options["suppress_tokens"] = banned
        if self.decoding["beams"] > 1:
            options |= {"length_penalty": self.decoding["length_penalty"], "early_stopping": False}
        return self.model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            do_sample=False,
            num_beams=self.decoding["beams"],
            min_new_tokens=max(0, min(most, self.decoding["min_tokens"] - len(begun))),
            max_new_tokens=most,
            repetition_penalty=float(self.decoding["repetition_penalty"]),
            no_repeat_ngram_size=0,
            eos_token_id=self.end,
            pad_token_id=self.end,
            **options,
        )

    def write(self, prompt: list[int], begun: list[int], avoid: list[str]) -> list[int]:
        if begun == [self.end]:
            return begun
        tokens = self.generate(prompt, begun, avoid, self.decoding["max_tokens"] - len(begun))[0]
        return list(tokens[1 if self.t5 else len(prompt) :].tolist())

    def spell(self, written: list[int]) -> str:
        spelled = [token for token in written if token != self.end or token < self.tokenizer.vocab_size]
        return one_line(self.tokenizer.decode(spelled, skip_special_tokens=True))

    def guess(self, prompt: list[int], avoid: list[str]) -> list[tuple[list[int], float]]:
        """Continues each of the likeliest first tokens, and gives its probability too."""
        scores = self.generate(prompt, [], avoid, 1, output_scores=True, return_dict_in_generate=True).scores[0][0]
        chances, firsts = scores.softmax(-1).topk(self.decoding["guesses"])
        likeliest = zip(firsts.tolist(), chances.tolist(), strict=True)
        return [(self.write(prompt, [first], avoid), p) for first, p in likeliest]

    def weighted(self, question: str, guesses: list[tuple[list[int], float]]) -> str:
        """Repeats each guess by its share, since BM25 counts a word as often as a query has it."""
        texts: dict[str, str] = {}
        shares: dict[str, float] = {}
        for written, chance in guesses:
            text = self.spell(written)
            texts.setdefault(text.lower(), text)
            shares[text.lower()] = shares.get(text.lower(), 0) + chance / sum(p for _, p in guesses)
        added = [text for key, text in texts.items() if text for _ in range(round(3 * shares[key] ** 0.5))]
        return " ".join([question, question, *added]) if added else question

    def ids(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False, split_special_tokens=True).input_ids)

    def framed(self, ids: list[int]) -> list[int]:
        """Adds the special tokens that the tokenizer puts around a text, unless a template has spelled them."""
        before = [] if ids[: len(self.before)] == self.before else self.before
        after = [] if ids[len(ids) - len(self.after) :] == self.after else self.after
        return before + ids + after

    def line(self, text: str, limit: int = 10**9) -> list[int]:
        return self.ids(one_line(text))[: limit - 1] + self.ids("\n") if limit > 1 else []

    def prompt(self, question: str, turns: list[tuple[str, str]], titles: list[str]) -> list[int]:
        """Gives the question the tokens first, the titles next, and then the turns from the newest back."""
        room = self.layout["max_tokens"] - len(self.framed([]))
        tail = self.line("Question: " + question, room - len(self.ids("Rewrite:"))) + self.ids("Rewrite:")
        head = self.line("Title: " + " - ".join(titles), (room - len(tail)) // 2) if titles else []
        for age, (asked, said) in enumerate(reversed(turns)):
            left, first, second = room - len(head + tail), self.line("Q: " + asked), self.line("A: " + said)
            if len(first + second) > left:
                if age == 0 and left // 2 > len(self.line("Q:")):
                    first = self.line("Q: " + asked, max(left // 2, left - len(second)))
                    tail = first + self.line("A: " + said, left - len(first)) + tail
                break
            tail = first + second + tail
        return self.framed(head + tail)

    def from_template(self, question: str, turns: list[tuple[str, str]], titles: list[str]) -> list[int]:
        def fits(shown: list[tuple[str, str]]) -> bool:
            return len(self.fill(question, shown, titles)) <= self.layout["max_tokens"]

        titles, kept = titles if fits([]) else [], 0
        while kept < len(turns) and fits(turns[len(turns) - kept - 1 :]):
            kept += 1
        shown = turns[len(turns) - kept :]
        if turns and not shown:  # the last answer is cut short
            asked, said = turns[-1][0], turns[-1][1].split()
            while kept < len(said) and fits([(asked, " ".join(said[: kept + 1]))]):
                kept += 1
            shown = [(asked, " ".join(said[:kept]))] if kept else []
        return self.fill(question, shown, titles)

    def fill(self, question: str, turns: list[tuple[str, str]], titles: list[str]) -> list[int]:
        """Only a layout can spell special tokens. They are marked off by \\v, which no text holds any more."""
        if self.layout.get("chat"):
            return self.chat(question, turns, titles)
        specials = "|".join(map(re.escape, sorted(self.tokenizer.all_special_tokens, key=len, reverse=True)))

        def put(key: str, default: str, **texts: str) -> str:
            marked = re.sub(specials, "\v\\g<0>\v", self.layout.get(key, default))
            return re.sub(r"\{(\w+)\}", lambda name: texts[name[1]], marked)

        history = [put("title", "Title: {title}\n", title=one_line(title)) for title in titles]
        history += [put("turn", "Q: {question}\nA: {answer}\n", question=asked, answer=said) for asked, said in turns]
        ids: list[int] = []
        for i, part in enumerate(put("template", "", history="".join(history), question=question).split("\v")):
            ids += [self.tokenizer.convert_tokens_to_ids(part)] if i % 2 else self.ids(part)
        return self.framed(ids)

    def chat(self, question: str, turns: list[tuple[str, str]], titles: list[str]) -> list[int]:
        """Puts the system's message and the examples first. Only the chat template can write a special token."""

        def put(key: str, default: str, **texts: str) -> str:
            return re.sub(r"\{(\w+)\}", lambda name: texts[name[1]], self.layout.get(key, default))

        def ask(question: str, turns: list[tuple[str, str]], titles: list[str]) -> tuple[str, str]:
            history = [put("title", "Title: {title}\n", title=one_line(title)) for title in titles]
            history += [put("turn", "Q: {question}\nA: {answer}\n", question=q, answer=a) for q, a in turns]
            return "user", put("template", "", history="".join(history), question=one_line(question))

        said = [("system", self.layout["system"])] if self.layout.get("system") else []
        for example in self.layout.get("examples", []):
            earlier = [(one_line(turn["question"]), one_line(turn["answer"])) for turn in example.get("history", [])]
            said += [ask(example["question"], earlier, []), ("assistant", example["rewrite"])]
        said.append(ask(question, turns, titles))

        known = [token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special]
        specials = re.compile("(" + "|".join(map(re.escape, sorted(known, key=len, reverse=True))) + ")")
        hidden = "\U0010fffd"  # stands within each special token that a message spells, until the prompt is cut up
        messages = [
            {"role": role, "content": specials.sub(lambda token: token[0][0] + hidden + token[0][1:], text)}
            for role, text in said
        ]
        prompt = self.tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=False, date_string="26 Jul 2024"
        )
        ids: list[int] = []
        for i, part in enumerate(specials.split(prompt)):
            ids += [self.tokenizer.convert_tokens_to_ids(part)] if i % 2 else self.ids(part.replace(hidden, ""))
        return ids
