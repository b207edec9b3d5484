package tokenizer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// maxID keeps a damaged vocabulary from asking for gigabytes.
const maxID = 1 << 22

// Load reads the tokenizer of a Hugging Face model folder: tokenizer.json, or
// else vocab.json with merges.txt, vocab.txt or SentencePiece's file. Options and special tokens come
// from the files beside them, with transformers' precedence and defaults.
func Load(dir string) (*Tokenizer, error) {
	t, err := load(dir)
	if err != nil {
		return nil, fmt.Errorf("tokenizer in %s: %w", dir, err)
	}
	return t, nil
}

func load(dir string) (*Tokenizer, error) {
	var p *pipeline
	if err := readJSON(dir, pipelineFile, &p); err != nil {
		return nil, err
	}
	if p != nil {
		p.flatten()
	}
	s, err := readSettings(dir, p)
	if err != nil {
		return nil, err
	}
	if p == nil && s.class.family == llamaFamily {
		return nil, fmt.Errorf("no %s: save the model's tokenizer there with save_pretrained", pipelineFile)
	}
	if p == nil {
		p = &pipeline{}
		p.Model.Type = s.class.algorithm
	} else if err := p.check(); err != nil {
		return nil, err
	}
	if s.class.algorithm != "" && s.class.algorithm != p.algorithm() {
		return nil, fmt.Errorf("%s holds %s but the model uses %s: take both from the same model",
			pipelineFile, p.algorithm(), s.class.algorithm)
	}
	if p.algorithm() == unigramAlgorithm {
		return loadUnigram(dir, p, s)
	}
	vocabulary, err := readVocabulary(dir, p)
	if err != nil {
		return nil, err
	}
	s.override(p)

	t := &Tokenizer{Unknown: noToken}
	switch {
	case p.algorithm() == bpeAlgorithm && p.Model.ByteFallback && !p.isByteLevel():
		t.model, err = newCharacterBPE(vocabulary, p, s)
	case p.algorithm() == bpeAlgorithm:
		t.trim, t.keepFirstSpace = p.PostProcessor.TrimOffsets, p.PostProcessor.AddPrefixSpace
		t.model, err = newByteBPE(vocabulary, p)
	default:
		t.Unknown = vocabulary[p.Model.Unknown]
		t.model, err = newWordPiece(vocabulary, p.Model.Unknown, bertOptions{
			lowercase:    p.Normalizer.Lowercase,
			stripAccents: valueOr(p.Normalizer.StripAccents, p.Normalizer.Lowercase),
			isolateHan:   p.Normalizer.Chinese,
			tidy:         s.Tidy,
		})
	}
	if err != nil {
		return nil, err
	}
	return t, t.index(vocabulary, s)
}

// loadUnigram takes only the pieces and the rules of normalisation from the files, as transformers' classes do.
func loadUnigram(dir string, p *pipeline, s *settings) (t *Tokenizer, err error) {
	if err := s.checkUnigram(p); err != nil {
		return nil, err
	}
	var pieces []scoredPiece
	var rules []byte
	if p.Model.Vocabulary == nil {
		pieces, rules, err = readPieces(dir, s)
		if err != nil {
			return nil, err
		}
	} else if err := json.Unmarshal(p.Model.Vocabulary, &pieces); err != nil {
		return nil, damaged(pipelineFile, err)
	}
	for _, step := range p.Normalizer.members() {
		if step.Type == "Precompiled" {
			rules = step.Rules
		}
	}
	t = &Tokenizer{Unknown: s.unknownID(p, pieces)}
	model, vocabulary, err := newUnigram(pieces, rules, t.Unknown, s)
	if err != nil {
		return nil, err
	}
	t.model = model
	if s.class.family == debertaFamily {
		t.model = debertaUnigram{model}
	}
	return t, t.index(vocabulary, s)
}

// checkUnigram takes the generic class only with XLM-R's steps.
func (s *settings) checkUnigram(p *pipeline) error {
	switch s.class.family {
	case t5Family:
		return nil
	case xlmrFamily, debertaFamily:
		folds := s.class.family == debertaFamily && valueOr(s.Lowercase, false)
		if folds || s.SplitPunctuation || !valueOr(s.AddPrefixSpace, true) {
			return unsupported(s.class.family + " with do_lower_case, with split_by_punct or without add_prefix_space")
		}
		return nil
	}
	marksWords := func(s step) bool {
		return s.Type == "Metaspace" && s.Replacement == wordStart &&
			s.scheme() == prependAlways && valueOr(s.Split, true)
	}
	splits := p.PreTokenizer.types() == "WhitespaceSplit Metaspace" && marksWords(p.PreTokenizer.members()[1])
	return cmp.Or(
		p.requireStep("pre-tokenizer", p.PreTokenizer, splits),
		p.requireStep("normalizer", p.Normalizer, p.Normalizer.Type == "" || p.Normalizer.types() == "Precompiled"),
		p.requireStep("decoder", p.Decoder, marksWords(p.Decoder)),
		p.requireStep("post-processor", p.PostProcessor, p.hasPlainPost()),
		p.require(p.Model.UnknownID != nil && !p.Model.ByteFallback, "Unigram with byte_fallback or without unk_id"),
	)
}

func (s *settings) unknownID(p *pipeline, pieces []scoredPiece) int {
	switch s.class.family {
	case t5Family:
		return 2
	case xlmrFamily:
		return 3
	case debertaFamily:
		return slices.IndexFunc(pieces, func(piece scoredPiece) bool { return piece.text == s.named["unk_token"] })
	}
	return *p.Model.UnknownID
}

// readVocabulary also fills in the merges of a pipeline that came from no file.
func readVocabulary(dir string, p *pipeline) (vocabulary map[string]int, err error) {
	switch {
	case p.Model.Vocabulary != nil:
		if err := json.Unmarshal(p.Model.Vocabulary, &vocabulary); err != nil {
			return nil, damaged(pipelineFile, err)
		}
	case p.algorithm() == bpeAlgorithm:
		vocabulary, p.Model.Merges, err = readBPEFiles(dir)
	case p.algorithm() == wordPieceAlgorithm:
		vocabulary, err = readPiecesFile(dir)
	default:
		return nil, fmt.Errorf("no %s, and no %s that gives a model_type: name a folder written by save_pretrained",
			pipelineFile, modelFile)
	}
	if err == nil && len(vocabulary) == 0 {
		err = errNoVocabulary
	}
	return vocabulary, err
}

// override replaces the steps that the tokenizer's class builds for itself.
func (s *settings) override(p *pipeline) {
	prefixSpace := valueOr(s.AddPrefixSpace, false)
	switch {
	case s.class.family == qwenFamily:
		p.useQwenSteps(prefixSpace)
	case s.class.family == llamaFamily:
		p.useLlamaSteps(valueOr(s.AddPrefixSpace, true), s.Legacy)
	case s.class.algorithm == bpeAlgorithm:
		p.PreTokenizer.Type = cmp.Or(p.PreTokenizer.Type, "ByteLevel")
		p.PreTokenizer.AddPrefixSpace = prefixSpace
		for i := range p.PreTokenizer.PreTokenizers {
			p.PreTokenizer.PreTokenizers[i].AddPrefixSpace = prefixSpace
		}
		if s.class.roberta {
			p.PostProcessor = step{TrimOffsets: valueOr(s.TrimOffsets, true), AddPrefixSpace: prefixSpace}
		}
	case s.class.algorithm == wordPieceAlgorithm:
		p.Model.Unknown = s.named["unk_token"]
		p.Normalizer = step{
			Lowercase:    valueOr(s.Lowercase, true),
			StripAccents: s.StripAccents,
			Chinese:      valueOr(s.Chinese, true),
		}
	}
}

// index records what each id stands for. An added token that the model lacks
// takes the next free id, whatever id its file states, as in transformers.
func (t *Tokenizer) index(vocabulary map[string]int, s *settings) error {
	size := 0
	for piece, id := range vocabulary {
		if id < 0 || id > maxID {
			return damaged("the vocabulary", fmt.Errorf("%q has the id %d", piece, id))
		}
		size = max(size, id+1)
	}
	t.entries = make([]entry, size)
	for piece, id := range vocabulary {
		t.entries[id].piece = piece
	}

	ids := map[string]int{"": noToken}
	t.specials = map[string]int{}
	for _, token := range s.addedTokens() {
		id, known := vocabulary[token.Content]
		if !known {
			id = len(t.entries)
		}
		token.ID, ids[token.Content] = id, id
		t.addControl(token)
		if token.matchesNormalized() {
			token.Content = t.model.normalize(passage{text: token.Content}).text
			t.normalized.add(token)
		} else {
			t.verbatim.add(token)
		}
		if !known {
			t.entries = append(t.entries, entry{piece: token.Content, added: true})
		}
		t.entries[id].special = token.Special
		if token.Special {
			t.specials[token.Content] = id
		}
	}
	t.CLS, t.SEP, t.EOS = ids[s.named["cls_token"]], ids[s.named["sep_token"]], ids[s.named["eos_token"]]
	t.named = s.named
	t.Pad = ids[s.named["pad_token"]]
	return t.layOut(s, ids[s.named["bos_token"]])
}
