package datasets

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// This file reads times as people and programs store them. They only ever order rows.

// The two readings of a date such as 01/02/2024.
const (
	monthFirst = iota
	dayFirst
)

// timeForm is how much a stored time says.
type timeForm int

const (
	noTime      timeForm = iota
	datedTime            // a date, perhaps with a time of day
	timeOfDay            // without a date
	smallNumber          // too small for a date, so it is a counter or a duration
)

// moment is a stored time.
type moment struct {
	form   timeForm
	micros [2]int64 // since 1970, by each reading of the date
	wrong  [2]bool  // that reading gives no date
}

func momentAt(form timeForm, micros int64) moment {
	return moment{form: form, micros: [2]int64{micros, micros}}
}

// parseMoment gives a moment without a form for a text that is no time. A time without a zone is taken as UTC.
func parseMoment(text string) moment {
	if text == "" || len(text) > 100 {
		return moment{}
	}
	for _, layout := range []string{time.RFC3339Nano, time.DateTime} { // as most logs have it
		if at, err := time.Parse(layout, text); err == nil {
			return momentAt(datedTime, at.UnixMicro())
		}
	}
	if number, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil {
		return momentOfNumber(number)
	}
	date, sinceMidnight, found := cutTimeOfDay(text)
	if date == "" && found {
		return momentAt(timeOfDay, sinceMidnight.Microseconds())
	}
	m := moment{form: datedTime}
	date = strings.Join(strings.Fields(notOfDate.ReplaceAllString(date, "$1 ")), " ")
	for reading := range m.micros {
		day, isDate := parseDate(date, reading)
		m.micros[reading], m.wrong[reading] = day.Add(sinceMidnight).UnixMicro(), !isDate
	}
	if m.wrong[monthFirst] && m.wrong[dayFirst] {
		return moment{}
	}
	return m
}

// Excel counts days from the end of 1899. These are its numbers for 1970, and for the years 1982 and 2119.
const (
	excelEpoch    = 25_569
	firstExcelDay = 30_000
	lastExcelDay  = 80_000
)

// momentOfNumber tells days, seconds, milliseconds, microseconds and nanoseconds apart by their size.
func momentOfNumber(number float64) moment {
	switch {
	case math.IsNaN(number) || math.Abs(number) > 1e19:
		return moment{}
	case number >= 1e17:
		return momentAt(datedTime, int64(number/1e3))
	case number >= 1e14:
		return momentAt(datedTime, int64(number))
	case number >= 1e11:
		return momentAt(datedTime, int64(number*1e3))
	case number >= 1e8:
		return momentAt(datedTime, int64(number*1e6))
	case firstExcelDay <= number && number <= lastExcelDay:
		seconds := (number - excelEpoch) * 24 * 3600
		return momentAt(datedTime, int64(math.Round(seconds*1e3))*1e3)
	}
	return momentAt(smallNumber, int64(max(number, -1e8)*1e6))
}

var (
	clockText = regexp.MustCompile(`(?i)(?:^|[\sT_])(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?` + // the time of day
		`[\s\x{202f}]*(?:([ap])\.?m\.?)?\s*(?:Z|UTC|GMT)?\s*(?:([+-])(\d\d?):?(\d\d)?)?`) // and its zone
	// notOfDate finds a weekday, an ordinal's ending, a comma and a zone's name, none of which a date needs.
	notOfDate = regexp.MustCompile(`(?i:\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)|(\d)(?:st|nd|rd|th)\b|\bat\b|,|` +
		`\b[A-Z]{1,3}[SDE]T\b|\(.*\)|\[.*\]`)
)

// cutTimeOfDay gives a text without its time of day, and that time in UTC.
func cutTimeOfDay(text string) (date string, sinceMidnight time.Duration, found bool) {
	parts := clockText.FindStringSubmatch(text)
	if parts == nil {
		return text, 0, false
	}
	number := func(i int) float64 {
		value, _ := strconv.ParseFloat(strings.Replace(parts[i], ",", ".", 1), 64) // a missing part is 0
		return value
	}
	hours := number(1)
	switch strings.ToLower(parts[4]) {
	case "a":
		hours = math.Mod(hours, 12)
	case "p":
		hours = math.Mod(hours, 12) + 12
	}
	offset := number(6)*3600 + number(7)*60
	if parts[5] == "-" {
		offset = -offset
	}
	seconds := hours*3600 + number(2)*60 + number(3) - offset
	sinceMidnight = time.Duration(math.Round(seconds*1e6)) * time.Microsecond
	return strings.TrimSpace(strings.Replace(text, parts[0], " ", 1)), sinceMidnight, true
}

var (
	plainDates = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06",
		"Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06",
	}
	ambiguousDates = [2][]string{
		monthFirst: {"1/2/2006", "1/2/06", "1-2-2006", "1-2-06"},
		dayFirst:   {"2/1/2006", "2/1/06", "2-1-2006", "2-1-06"},
	}
)

func parseDate(text string, reading int) (day time.Time, isDate bool) {
	for _, layouts := range [][]string{plainDates, ambiguousDates[reading]} {
		for _, layout := range layouts {
			day, err := time.Parse(layout, text)
			if err == nil {
				return day, true
			}
		}
	}
	return time.Time{}, false
}
