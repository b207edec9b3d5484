//go:build acceptance

package reader

import (
	"testing"

	"reask/internal/hub"
	"reask/models/nn/encoder"
	"reask/schemas"
)

func TestAcceptanceOfSpansInOtherScripts(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	model, err := hub.Resolve(t.Context(), "FacebookAI/xlm-roberta-base")
	must(err)
	dir, err := hub.Fetch(t.Context(), model, nil)
	must(err)
	r := &Reader{Settings: schemas.DefaultReading()}
	r.config, err = encoder.ReadConfig(dir)
	must(err)
	r.tokenizer, err = r.config.LoadTokenizer(dir)
	must(err)

	wantSlicedBack(t, r, "鲁迅于1881年出生，故乡是绍兴。他的代表作是《狂人日记》。", "鲁迅", "1881", "绍兴", "狂人日记")
	wantSlicedBack(t, r, "ＮＨＫによると、ｶﾀｶﾅと㈱は東京で使われる。", "ＮＨＫ", "ｶﾀｶﾅ", "東京")
	wantSlicedBack(t, r, "ประเทศไทยมีกรุงเทพมหานครเป็นเมืองหลวง", "ประเทศไทย", "กรุงเทพมหานคร")
	wantSlicedBack(t, r, "Molie\u0300re  est né à\u00a0Paris, ﬁls de Ærø 🎉 Việt Nam.",
		"Molie\u0300re", "né", "Paris", "ﬁls", "Ærø", "Việt Nam")
}
