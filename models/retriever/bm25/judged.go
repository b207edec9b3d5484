package bm25

import (
	"bytes"

	"reask/internal/ranking"
)

// placesOf gives the places, among the sorted ids, of the passages that judgements name by their own ids or by
// their documents'. It also reports whether any judgement names a document.
func (x *Index) placesOf(judged []string) (places []int, byDocument bool) {
	ids := x.file.ids
	for _, id := range judged {
		if place, found := ids.find(id); found {
			places = append(places, place)
		}
		prefix := id + "#"
		place, _ := ids.find(prefix)
		for ; place < ids.len() && bytes.HasPrefix(ids.at(place), []byte(prefix)); place++ {
			if ranking.DocumentOf(string(ids.at(place))) == id {
				places = append(places, place)
				byDocument = true
			}
		}
	}
	return places, byDocument
}
