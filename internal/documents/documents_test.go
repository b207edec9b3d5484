package documents

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"reask/internal/documents/listing"
)

func TestMain(m *testing.M) {
	cache, err := os.MkdirTemp("", "reask-documents-")
	if err != nil || os.Setenv("XDG_CACHE_HOME", cache) != nil {
		panic(err)
	}
	defer os.RemoveAll(cache)
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readWithin(t testing.TB, limit time.Duration, name, content string) Document {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	document, err := Reader{dir, limit}.readOne(t.Context(), name)
	must(t, err)
	return document
}

// wantPassages takes each passage as its title, a colon and its text.
func wantPassages(t *testing.T, name, content string, want ...string) {
	t.Helper()
	document := readWithin(t, TimeLimit, name, content)
	var got []string
	for i, passage := range document.Passages {
		got = append(got, passage.Title+": "+passage.Text)
		if passage.ID != fmt.Sprint(name, "#", i+1) {
			t.Errorf("passage %d has the id %q", i+1, passage.ID)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s (%s):\n got %q\nwant %q", name, document.LeftOut, got, want)
	}
}

func TestMarkdownKeepsItsContent(t *testing.T) {
	wantPassages(t, "a.md", strings.ReplaceAll(`---
title: "The ferry"
slug: secret
---
import Tabs from '@theme/Tabs';

It **sails** [daily][times] &amp; has a <title> tag. ![A photo](data:image/png;base64,AAAA)
import the file "a.csv"

<!-- a comment -->
<script>track()</script>

## Fares {#fares}

| Who | Price |
|---|---|
| Child | 2<br>euros |

- One
- Two

### By card

:::tip[Mind]
´´´sh
# no heading
  pay --now
´´´
:::

Cargo
-----

[times]: https://example.com/times
`, "´", "`"),
		"The ferry: It sails daily & has a tag. import the file \"a.csv\"",
		"The ferry > Fares: Who | Price\nChild | 2 euros\n- One\n- Two",
		"The ferry > Fares > By card: Mind\n# no heading\n  pay --now",
		"The ferry > Cargo: Cargo")
	wantPassages(t, "toml.md", "+++\ntitle = 'Söl'\n+++\nRye.", "Söl: Rye.")
	wantPassages(t, "colon.md", "---\r\ntitle: Söl: a ferry\r\n---\r\nRye.", "Söl: a ferry: Rye.")
	wantPassages(t, "rule.md", "---\nNo front matter.\n\n---\nRye.", ": No front matter.\nRye.")
}

func TestMDXLosesItsScripts(t *testing.T) {
	wantPassages(t, "a.mdx", strings.ReplaceAll(`import {
  Tabs,
} from './tabs'
export const Box = ({children}) => {
  const text = "}"

  return <b>It's {children}</b>
}

# Ferry {/* a comment, isn't it */}

<Tabs items={["a > b", 'c']} onPick={() => go(1 > 0)}
  title="Hidden">
    <Tab>
        It's built in {year} of <Mark color="red">oak</Mark>, where 1 < 2, \{x} and ´<Code {x}>´ stay.

        ´´´js
        import x from 'y'
        ´´´
    </Tab>
</Tabs>

<div style={{margin: 0}}>Salt.</div>

<style>{´p { color: red }´}</style>

An open { stays.

export default Box`, "´", "`"),
		"Ferry: It's built in of oak , where 1 < 2, {x} and <Code {x}> stay.\n"+
			"import x from 'y'\nSalt.\nAn open { stays.")
}

func TestHTMLLosesWhatSurroundsItsContent(t *testing.T) {
	const content = `<h1>Fares<a class="headerlink" href="#">¶</a></h1><p>One<b>way</b>
		trips.<p>Returns.<button>Copy</button><svg><title>icon</title></svg><span hidden>No.</span>
		<div class="note"><h3>Note</h3>Cash only.</div>
		<h2><button>By <div>card</div>?</button></h2><table><tr><th>Who<th>Price<tr><td><p>Child<td>2</table>
		<ul><li><p>Visa<li><a href="x">Amex</a></ul><pre>pay<br>  now</pre><div role="tabpanel" hidden>In a tab.</div>`
	want := []string{
		"Fares: Oneway trips.\nReturns.\nNote\nCash only.",
		"Fares > By card ?: Who | Price\nChild | 2\n- Visa\n- Amex\npay\n  now\nIn a tab.",
	}
	const head = `<title>Fares | Söl</title><style>p{}</style><script src="a"/><script>"<p>x"</script>`
	wantPassages(t, "main.html", head+`<p>Cookies!</p><main>`+content+`</main><p>Legal.`, want...)
	wantPassages(t, "plain.html", head+`<nav>Home</nav><div class="page has-sidebar"><div id="left-menu">See
		<a href="a">Timetable</a></div>`+content+`</div><footer>Legal.</footer>`, want...)
	wantPassages(t, "old.htm", `<meta charset="shift_jis">`+strings.Repeat("<font>", 999)+
		"<script>x</script><h2>\x91\x44</h2>\x89\x96\n\x89\x96", "船: 塩塩")
}

func TestTextHasParagraphsAndUnderlinedHeadings(t *testing.T) {
	wantPassages(t, "a.txt", "Ferry\r\n=====\r\n\r\nOne\r\ntwo.\r\n\r\nFares\r\n-----\r\n# 2 <b>euros",
		"Ferry: One\ntwo.", "Ferry > Fares: # 2 <b>euros")
	wantPassages(t, "log.txt", "\x1b[32mRye\x1b[0m\x00", ": Rye")
	wantPassages(t, "unmarked.txt", "R\x00y\x00e\x00")
	wantPassages(t, "wide.txt", "\xff\xfeS\x00\xf6\x00l\x00", ": Söl")
}

func TestLongSectionsAreCutAtSentences(t *testing.T) {
	for _, sentence := range []string{
		"The ferry carries salt\nto the island. ", "渡し船は島へ塩を運びます。", "नाव नमक ले जाती है। ",
	} {
		passages := readWithin(t, TimeLimit, "a.txt", "Söl\n===\n"+strings.Repeat(sentence, 100)).Passages
		for _, passage := range passages[:len(passages)-1] {
			rest := strings.ReplaceAll(passage.Text, strings.TrimSpace(sentence), "")
			if size := estimate(passage.Whole()); strings.TrimSpace(rest) != "" || size > passageTokens || size < 100 {
				t.Errorf("a passage has %d tokens, and %q beside its sentences", size, rest)
			}
		}
		if len(passages) < 4 || passages[3].Title != "Söl" {
			t.Errorf("got %v", passages)
		}
	}
}

func TestCuttingLosesNothingAndKeepsToTheSize(t *testing.T) {
	word := rapid.SampledFrom([]string{"salt ", "Rye. ", "\n", "塩", "。", "เกลือ", "12", "x", "é", "🚢"})
	rapid.Check(t, func(t *rapid.T) {
		var blocks []block
		var want, got string
		for range rapid.IntRange(1, 4).Draw(t, "blocks") {
			text := strings.Repeat(strings.Join(rapid.SliceOfN(word, 1, 5).Draw(t, "words"), ""),
				rapid.IntRange(1, 400).Draw(t, "times"))
			blocks = append(blocks, block{text: text, isCode: rapid.Bool().Draw(t, "code")})
			want += text
		}
		for text := range pack(blocks, 100) {
			if got += text; estimate(text) > 100 || !utf8.ValidString(text) {
				t.Fatalf("%q has %d tokens", text, estimate(text))
			}
		}
		if strings.Join(strings.Fields(got), "") != strings.Join(strings.Fields(want), "") {
			t.Fatalf("got %q", got)
		}
	})
}

func TestLongMarkdownKeepsItsCodeAndLinksAcrossParts(t *testing.T) {
	source := "[Rye][a]\n\n```\n" + strings.Repeat("# code\n", partBytes/3) + "```\n\n[a]: /b\n"
	passages := readWithin(t, TimeLimit, "a.md", source).Passages
	var text string
	for _, passage := range passages {
		text += passage.Title + passage.Text + "\n"
	}
	if text != "Rye\n"+strings.Repeat("# code\n", partBytes/3) {
		t.Errorf("got %.100q and so on, in %d bytes", text, len(text))
	}
}

func TestDocumentsComeInTheirOrder(t *testing.T) {
	reader := Reader{t.TempDir(), TimeLimit}
	var names, got []string
	for i := range 30 {
		names = append(names, fmt.Sprint(i, ".md"))
		must(t, os.WriteFile(filepath.Join(reader.Dir, names[i]), []byte(strings.Repeat("Rye. ", i%3*999)), 0o600))
	}
	var last error
	for document, err := range reader.Read(t.Context(), append(names, "gone.md", "0.md")) {
		got, last = append(got, document.Name), err
	}
	if !slices.Equal(got, append(names, "")) || !errors.Is(last, os.ErrNotExist) {
		t.Errorf("got %v, and then %v", got, last)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for document, err := range reader.Read(stopped, names) {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("an interruption gave %v and %v", document, err)
		}
	}
}

func TestADocumentPastItsTimeIsLeftOut(t *testing.T) {
	for _, name := range []string{"a.txt", "a.md", "a.mdx", "a.html"} {
		if got := readWithin(t, 0, name, "Rye."); got.LeftOut != TooSlow || got.Passages != nil {
			t.Errorf("got %v", got)
		}
	}
}

func TestADocumentThatIsAllHeadingsIsLeftOut(t *testing.T) {
	blocks := slices.Repeat([]block{{level: 1, text: "a"}}, mostPassages+1)
	if passages, err := cut(t.Context(), "a", outline{blocks: blocks}); !errors.Is(err, TooLong) {
		t.Errorf("got %d passages and %v", len(passages), err)
	}
}

func FuzzReadDocument(f *testing.F) {
	f.Add("---\ntitle: a\n---\nimport a from 'b'\n\n<A b={'}'}>\\{`c`</A>\n```\n")
	f.Add("<title>a</title><main><div class=menu><a href=b>c</a></div><table><td><h1>d</h2><pre>e")
	f.Add("a\n===\n塩\n塩。\\")
	f.Fuzz(func(t *testing.T, content string) {
		for _, format := range []listing.Format{listing.Text, listing.Markdown, listing.MDX, listing.HTML} {
			read, err := outlineOf(t.Context(), format, []byte(content))
			if errors.Is(err, NotUTF8) {
				continue
			}
			must(t, err) // a panic is Broken
			passages, err := cut(t.Context(), "a", read)
			must(t, err)
			for _, passage := range passages {
				whole := passage.Whole()
				if passage.Text == "" || !utf8.ValidString(whole) || estimate(whole) > passageTokens {
					t.Fatalf("format %d gave %q", format, passage)
				}
			}
		}
	})
}
