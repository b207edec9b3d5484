package datasets

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"reask/internal/records"
)

// clock reads the column of times in a file, and then puts each dialogue's rows in their order.
type clock struct {
	*reading
	name     string // the column's plain name
	numbered bool   // the rows are ordered by numbers in place of times

	examples [smallNumber + 1]string // the first value of each form; under noTime, the first that is no time
	refuted  [2]string               // for each reading of dates, the first value that rules it out
}

// timeline is the times of one dialogue's rows, in the file's order.
type timeline struct {
	dialogueID string
	moments    []moment
	messages   []message // nil unless each row is one
}

func (c *clock) number(number int) moment {
	c.numbered = true
	return momentAt(smallNumber, int64(number))
}

// read gives a row's time, which has no form if the row has none.
func (c *clock) read(r row) (moment, error) {
	name := r.NameOf(timeColumn)
	if name == "" {
		return moment{}, nil
	}
	c.name = name
	value := r.Take(timeColumn)
	text, isText := records.TextOf(value)
	if !isText { // as MongoDB and Firestore export a time
		text = gjson.GetBytes(value, "[$date,_seconds,seconds].0").String()
	}
	text = strings.TrimSpace(text)
	if text == "NaT" || records.IsMissing(text) {
		return moment{}, nil
	}
	at := parseMoment(text)
	if name == "date" && !c.Columns.Has(name) && at.micros[monthFirst]%(24*time.Hour).Microseconds() == 0 {
		return moment{}, nil // a bare date may as well be that of the row's passage
	}
	if date, _ := records.TextOf(r.ByName["date"]); at.form == timeOfDay && date != "" {
		r.TakePath("date")
		at = at.on(parseMoment(strings.TrimSpace(date)))
	}
	return at, c.check(at, text)
}

// on puts a time of day on a date, unless that is none.
func (m moment) on(date moment) moment {
	if date.form != datedTime {
		return m
	}
	for reading := range date.micros {
		date.micros[reading] += m.micros[reading]
	}
	return date
}

const timeRemedy = "write the times as 2024-02-01 09:30:00, or number the rows in a column \"turn\""

// check refuses a value that does not fit with those before it.
func (c *clock) check(at moment, text string) error {
	c.examples[at.form] = cmp.Or(c.examples[at.form], text)
	for reading, wrong := range at.wrong {
		if wrong {
			c.refuted[reading] = cmp.Or(c.refuted[reading], text)
		}
	}
	switch {
	case c.examples[noTime] != "" && (c.examples[datedTime] != "" || c.Columns.Has(c.name)):
		return fmt.Errorf("%.40q is no time that reask can read; %s", c.examples[noTime], timeRemedy)
	case c.refuted[monthFirst] != "" && c.refuted[dayFirst] != "":
		return fmt.Errorf("%.40q has the day first, and %.40q the month; %s",
			c.refuted[monthFirst], c.refuted[dayFirst], timeRemedy)
	}
	return nil
}

// doubtful gives a value that shows the column to hold something else than times, or is empty.
// A small number under "time" is more likely how long a reply took than when it came.
func (c *clock) doubtful() string {
	mayBeDuration := c.name == "time" && !c.Columns.Has(c.name)
	if mayBeDuration || c.examples[datedTime] != "" {
		return cmp.Or(c.examples[noTime], c.examples[smallNumber])
	}
	return c.examples[noTime]
}

// order lists, for each timeline, its rows from the oldest. A list is nil where the file's order holds.
func (c *clock) order(timelines []timeline) ([][]int, error) {
	if value := c.doubtful(); value != "" {
		c.Remarks = append(c.Remarks, fmt.Sprintf("the column of times holds values such as %.40q, "+
			"which are no times, so the rows keep the file's order", value))
		return make([][]int, len(timelines)), nil
	}
	for _, t := range timelines {
		c.fillGaps(t.moments)
	}
	reading := monthFirst
	if c.refuted[monthFirst] != "" {
		reading = dayFirst
	}
	orders := c.orderBy(timelines, reading)
	if c.refuted == [2]string{} && slices.ContainsFunc(timelines, timeline.isAmbiguous) {
		for i, other := range c.orderBy(timelines, dayFirst) {
			if !slices.Equal(orders[i], other) {
				return nil, fmt.Errorf("the order of the dialogue %.40q depends on whether dates such as %.40q "+
					"have the day or the month first; %s", timelines[i].dialogueID, c.examples[datedTime], timeRemedy)
			}
		}
	}
	for _, order := range orders {
		if order != nil {
			c.Count("dialogues have rows out of order, and are read from the oldest")
		}
	}
	return orders, nil
}

func (t timeline) isAmbiguous() bool {
	return slices.ContainsFunc(t.moments, func(m moment) bool { return m.micros[monthFirst] != m.micros[dayFirst] })
}

// fillGaps gives a row without a time that of its neighbour, so that the two stay together.
func (c *clock) fillGaps(moments []moment) {
	first := slices.IndexFunc(moments, func(m moment) bool { return m.form != noTime })
	if first < 0 {
		return
	}
	for i, m := range moments {
		if m.form == noTime {
			moments[i] = moments[max(first, i-1)]
			c.Count("rows have no time, and stay beside their neighbours")
		}
	}
}

// direction counts how often time goes forwards and backwards from one row of a dialogue to its next.
type direction struct{ forwards, backwards int }

func directionOf(timelines []timeline, reading int) (d direction) {
	for _, t := range timelines {
		for i := 1; i < len(t.moments); i++ {
			step := t.moments[i].micros[reading] - t.moments[i-1].micros[reading]
			if t.moments[i].form == timeOfDay && max(step, -step) > (12*time.Hour).Microseconds() {
				step = -step // midnight lies between them
			}
			if step > 0 {
				d.forwards++
			} else if step < 0 {
				d.backwards++
			}
		}
	}
	return d
}

func (d direction) isShuffled() bool { return 4*min(d.forwards, d.backwards) > d.forwards+d.backwards }

// orderBy is order, for one reading of the dates. Rows with the same time run the way that the file does.
func (c *clock) orderBy(timelines []timeline, reading int) [][]int {
	d := directionOf(timelines, reading)
	// Times of day cannot order rows from several days. They only show that a whole file runs backwards.
	hasDays := c.examples[timeOfDay] == ""
	reversed := d.backwards > d.forwards && !tiesRunForwards(timelines, reading)
	if !hasDays {
		reversed = d.backwards > 0 && d.forwards == 0
	}
	orders := make([][]int, len(timelines))
	for i, t := range timelines {
		rows := make([]int, len(t.moments))
		for row := range rows {
			rows[row] = row
		}
		if reversed {
			slices.Reverse(rows)
		}
		if hasDays {
			t.sort(rows, reading, d.isShuffled())
		}
		if !slices.IsSorted(rows) {
			orders[i] = rows
		}
	}
	return orders
}

// sort orders rows by their times. In a shuffled file, only their roles can order messages with the same time.
func (t timeline) sort(rows []int, reading int, shuffled bool) {
	slices.SortStableFunc(rows, func(a, b int) int {
		byTime := cmp.Compare(t.moments[a].micros[reading], t.moments[b].micros[reading])
		if byTime == 0 && shuffled && t.messages != nil {
			return cmp.Compare(t.messages[a].role, t.messages[b].role)
		}
		return byTime
	})
}

// tiesRunForwards is true if each run of messages with one time goes from a question to its answer.
// A log that gives both the same time keeps them so when it is sorted from the newest.
func tiesRunForwards(timelines []timeline, reading int) bool {
	found := false
	for _, t := range timelines {
		for start, end := 0, 1; start < len(t.messages); end++ {
			if end < len(t.messages) && t.moments[end].micros[reading] == t.moments[start].micros[reading] {
				continue
			}
			first, last := t.messages[start].role, t.messages[end-1].role
			if first == assistantRole && last == userRole {
				return false
			}
			found = found || first == userRole && last == assistantRole
			start = end
		}
	}
	return found
}

// inOrder gives the items in an order that clock.order has listed.
func inOrder[T any](items []T, order []int) []T {
	if order == nil {
		return items
	}
	ordered := make([]T, len(items))
	for place, i := range order {
		ordered[place] = items[i]
	}
	return ordered
}

// oldestFirst turns a list of messages round if their times only fall, as some APIs list them.
func (r *reading) oldestFirst(messages []message) {
	if len(messages) < 2 || messages[0].time == messages[len(messages)-1].time {
		return
	}
	moments := make([]moment, len(messages))
	for i, m := range messages {
		moments[i] = parseMoment(m.time)
		if moments[i].form != datedTime || i > 0 && !moments[i].isSurelyBy(moments[i-1]) {
			return
		}
	}
	list := []timeline{{moments: moments, messages: messages}}
	reading := slices.Index(moments[0].wrong[:], false)
	order := (&clock{reading: r}).orderBy(list, reading)[0]
	if order != nil {
		copy(messages, inOrder(messages, order))
		r.Count("conversations list their newest message first, and are read from the oldest")
	}
}

// isSurelyBy reports whether a moment is no later than another, however their dates are read.
func (m moment) isSurelyBy(other moment) bool {
	return m.wrong == other.wrong &&
		m.micros[monthFirst] <= other.micros[monthFirst] && m.micros[dayFirst] <= other.micros[dayFirst]
}
