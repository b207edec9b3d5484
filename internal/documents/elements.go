package documents

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// This file says what each element of HTML is to a reader.

func setOf[Item comparable](items ...Item) map[Item]bool {
	set := map[Item]bool{}
	for _, item := range items {
		set[item] = true
	}
	return set
}

var (
	isHeading = setOf(atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6)
	isBlock   = setOf(atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Address, atom.Article, atom.Aside,
		atom.Blockquote, atom.Body, atom.Caption, atom.Center, atom.Dd, atom.Details, atom.Div, atom.Dl, atom.Dt,
		atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form, atom.Header, atom.Hr, atom.Li, atom.Main,
		atom.Nav, atom.Ol, atom.P, atom.Pre, atom.Section, atom.Summary, atom.Table, atom.Tr, atom.Ul)
	isVoid = setOf(atom.Area, atom.Base, atom.Br, atom.Col, atom.Embed, atom.Hr, atom.Img, atom.Input, atom.Link,
		atom.Meta, atom.Param, atom.Source, atom.Track, atom.Wbr)
	isNeverContent = setOf(atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Title, atom.Nav,
		atom.Iframe, atom.Noframes, atom.Object, atom.Canvas, atom.Audio, atom.Video, atom.Select, atom.Textarea,
		atom.Dialog, atom.Annotation, atom.Rt, atom.Rp)

	// endedBy has, for the elements whose end tags may be left out, the start tags that imply them.
	endedBy = map[atom.Atom][]atom.Atom{
		atom.Li: {atom.Li}, atom.Dt: {atom.Dt, atom.Dd}, atom.Dd: {atom.Dt, atom.Dd}, atom.Tr: {atom.Tr},
		atom.Td: {atom.Td, atom.Th, atom.Tr}, atom.Th: {atom.Td, atom.Th, atom.Tr}, atom.A: {atom.A},
		atom.P: {atom.Td, atom.Th},
	}

	isChromeRole = setOf("navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "doc-toc")
	// isChromeClass has the classes that DocBook, Sphinx, MkDocs, Docusaurus and Bootstrap give to what is no content.
	isChromeClass = setOf("navheader", "navfooter", "navbar", "breadcrumb", "breadcrumbs", "headerlink", "hash-link",
		"sphinxsidebar", "skip-link", "sr-only", "visually-hidden", "linenos", "toc")
	isNoteClass = setOf("note", "tip", "warning", "caution", "important", "admonition", "alert", "callout")
	suspectName = regexp.MustCompile(`(?i)(^|[\s_-])(nav|navigation|menu|sidebar|toc|toctree|contents|breadcrumbs?|` +
		`header|footer|pagination|pager|related|list-of)($|[\s_-])`)
	notDisplayed = regexp.MustCompile(`(?i)display\s*:\s*none`)
)

// role is what an element is to the page's content.
type role int

const (
	content  role = iota
	mainPart      // the page says that its content is here
	note          // it interrupts a section
	chrome        // it surrounds the content, or is never shown
	suspect       // its name suggests navigation, which it is if most of its text is links
)

func roleOf(token html.Token, parent element) role {
	tag, aria := token.DataAtom, attribute(token, "role")
	class, id := attribute(token, "class"), attribute(token, "id")
	hasClass := func(among map[string]bool) bool {
		return slices.ContainsFunc(strings.Fields(class), func(name string) bool { return among[name] })
	}
	isOfPage := !parent.inMain && !parent.inArticle
	switch {
	case tag == atom.Html || tag == atom.Body:
		return content
	case tag == atom.Main || aria == "main":
		return mainPart
	case isNeverContent[tag] || isChromeRole[aria] || isHidden(token) || hasClass(isChromeClass):
		return chrome
	case tag == atom.Button && parent.level == 0 && attribute(token, "aria-expanded") == "" && aria != "tab":
		return chrome // but one that opens an answer has the question
	case isOfPage && (tag == atom.Footer || tag == atom.Div && (class == "footer" || id == "footer")):
		return chrome
	case tag == atom.Div && hasClass(isNoteClass):
		return note
	case tag == atom.Aside || tag == atom.Footer || tag == atom.Header && isOfPage:
		return suspect
	case isBlock[tag] && !isHeading[tag] && tag != atom.Section && suspectName.MatchString(class+" "+id):
		return suspect
	}
	return content
}

// isHidden is false of a tab or an answer that a click shows.
func isHidden(token html.Token) bool {
	aria := attribute(token, "role")
	if aria == "tabpanel" || aria == "region" || attribute(token, "aria-labelledby") != "" {
		return false
	}
	return slices.ContainsFunc(token.Attr, func(a html.Attribute) bool {
		return a.Key == "hidden" && a.Val != "until-found" || a.Key == "aria-hidden" && a.Val == "true" ||
			a.Key == "style" && notDisplayed.MatchString(a.Val)
	})
}

func attribute(token html.Token, key string) string {
	for _, a := range token.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}
