package spool

import (
	"encoding/binary"
	"reflect"
	"unsafe"

	"reask/schemas"
)

// A plan reads each dialogue some twenty times. So the unpacked texts point into the packed bytes, and unpacking
// copies no text. The packed form lasts only as long as the process.

// turnBytes is the memory of a turn without its texts.
var turnBytes = int(reflect.TypeFor[schemas.Turn]().Size())

// codec writes each field that it is shown, or else reads it.
type codec struct {
	isReading bool
	bytes     []byte // those that are written, or still to be read
}

// fields shows the codec all that a data file can give a turn. Judgements and pools come from later stages.
func (c *codec) fields(turn, before *schemas.Turn) {
	c.text(&turn.ID)
	c.text(&turn.DialogueID)
	c.number(&turn.Number)
	c.text((*string)(&turn.Format))
	c.text(&turn.Domain)
	c.text(&turn.Title)
	c.text(&turn.Section)
	c.repeatedText(&turn.Passage, before.Passage)
	c.text(&turn.Question)
	c.text(&turn.Rewrite)
	c.text(&turn.Answer)
	c.flag(&turn.Unanswered)
	c.flag(&turn.Bad)
	list(c, &turn.References, (*codec).text)
	c.number(&turn.Start)
	c.number(&turn.End)
	list(c, &turn.Context, (*codec).exchange)
	list(c, &turn.OtherIDs, (*codec).text)
}

func (c *codec) exchange(exchange *schemas.Exchange) {
	c.text(&exchange.Question)
	c.text(&exchange.Answer)
	c.flag(&exchange.Unanswered)
}

func (c *codec) dialogue(dialogue schemas.Dialogue) {
	before := &schemas.Turn{}
	for i := range dialogue {
		c.fields(&dialogue[i], before)
		before = &dialogue[i]
	}
}

func pack(to []byte, dialogue schemas.Dialogue) []byte {
	c := codec{bytes: to}
	c.dialogue(dialogue)
	return c.bytes
}

// unpack takes over the bytes, which nobody may change any more.
func unpack(packed []byte, turns int) schemas.Dialogue {
	dialogue := make(schemas.Dialogue, turns)
	c := codec{isReading: true, bytes: packed}
	c.dialogue(dialogue)
	return dialogue
}

func (c *codec) number(number *int) {
	if !c.isReading {
		c.bytes = binary.AppendVarint(c.bytes, int64(*number))
		return
	}
	value, size := binary.Varint(c.bytes)
	*number = int(value)
	c.bytes = c.bytes[size:]
}

func (c *codec) flag(flag *bool) {
	number := 0
	if *flag {
		number = 1
	}
	c.number(&number)
	if c.isReading {
		*flag = number == 1
	}
}

func (c *codec) text(text *string) {
	size := len(*text)
	c.number(&size)
	if !c.isReading {
		c.bytes = append(c.bytes, *text...)
		return
	}
	*text = unsafe.String(unsafe.SliceData(c.bytes), size)
	c.bytes = c.bytes[size:]
}

// repeatedText takes no room for a text that the turn before has too.
func (c *codec) repeatedText(text *string, before string) {
	repeats := *text == before
	c.flag(&repeats)
	switch {
	case !repeats:
		c.text(text)
	case c.isReading:
		*text = before
	}
}

func list[Item any](c *codec, items *[]Item, each func(*codec, *Item)) {
	count := len(*items)
	c.number(&count)
	if c.isReading && count > 0 {
		*items = make([]Item, count)
	}
	for i := range *items {
		each(c, &(*items)[i])
	}
}
