package artifact

import (
	"fmt"
	"regexp"
	"strings"

	"reask/internal/store"
)

// A pin is a name for a run, which keeps that run from being garbage.
type pin struct {
	Run string `json:"run"`
}

var pinName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.+-]{0,99}$`)

func (r Root) pins() string { return store.Join(string(r), "pins") }

// CheckPin refuses a name that a pin cannot have.
func CheckPin(name string) error {
	if !pinName.MatchString(name) {
		return fmt.Errorf("%q cannot name a pin: use letters, digits, - and _", name)
	}
	return nil
}

// Pin gives a run a name, and takes that from any other.
func (r Root) Pin(name, run string) error {
	return store.WriteJSON(store.Join(r.pins(), name+".json"), pin{run})
}

// Pinned is the run of that name. The error is fs.ErrNotExist if there is none.
func (r Root) Pinned(name string) (string, error) {
	var p pin
	err := store.ReadJSON(store.Join(r.pins(), name+".json"), &p)
	return p.Run, err
}

func (r Root) pinnedRuns() (map[string]bool, error) {
	entries, err := store.List(r.pins())
	runs := map[string]bool{}
	for _, entry := range entries {
		if name, isPin := strings.CutSuffix(entry.Name, ".json"); isPin {
			run, err := r.Pinned(name)
			if err != nil {
				return nil, fmt.Errorf("%w: so which run it keeps is unknown; "+
					"remove it if you do not need it", err)
			}
			runs[run] = true
		}
	}
	return runs, err
}

// PinnedStages gives the keys of the stages that pinned runs consist of.
func (r Root) PinnedStages() (map[string]bool, error) {
	runs, err := r.pinnedRuns()
	if err != nil {
		return nil, err
	}
	keys := map[string]bool{}
	for run := range runs {
		stages, err := stagesOf(store.Join(r.Runs(), run))
		if err != nil {
			return nil, err
		}
		for _, stage := range stages {
			keys[stage.Key] = true
		}
	}
	return keys, nil
}
