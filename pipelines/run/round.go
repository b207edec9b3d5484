package run

import (
	"slices"
	"time"

	"reask/internal/artifact"
	"reask/internal/store"
	"reask/schemas"
)

// What lives outside reask can change behind its name. So a gated, pinned or refreshed run asks its services
// again, in a fresh round. Any other run takes the latest round's stages and the stored replies, and says so.

// roundLife is how long a fresh round that was stopped can be taken up again. The next night's starts anew.
const roundLife = 12 * time.Hour

// rounds is the content of an output folder's file of rounds. A name is the time at which that round began.
type rounds struct {
	Latest string `json:"latest,omitempty"` // the round of a run that does not ask again
	Open   string `json:"open,omitempty"`   // a fresh round that has not ended
	// That round asks its judges again, or else it keeps their grades. Both are false if it has no judge.
	Regrades    bool `json:"regrades,omitempty"`
	KeepsGrades bool `json:"keeps_grades,omitempty"`
}

// readRounds takes a missing or damaged file for a folder without rounds, whose results still state their age.
func readRounds(root artifact.Root) (state rounds) {
	_ = store.ReadJSON(root.RoundsFile(), &state)
	return state
}

func newRoundName() string { return time.Now().UTC().Format(artifact.RunLayout) }

// Round gives a fresh round for a run in an output folder: one that was stopped, or else a new one.
func Round(out string) schemas.Round { return freshRound(artifact.Root(out), false) }

// RefreshedRound is Round for a run whose judges also grade each passage again.
func RefreshedRound(out string) schemas.Round { return freshRound(artifact.Root(out), true) }

func freshRound(root artifact.Root, regrade bool) schemas.Round {
	state := readRounds(root)
	began, err := time.Parse(artifact.RunLayout, state.Open)
	resumes := time.Since(began) < roundLife && (!regrade || !state.KeepsGrades)
	waiting := store.Exists(root.JobFile()) // a job may wait long to be collected
	if err == nil && (resumes || waiting) {
		return schemas.Round{Name: state.Open, Fresh: true, Regrade: state.Regrades || regrade && !state.KeepsGrades}
	}
	return schemas.Round{Name: newRoundName(), Fresh: true, Regrade: regrade}
}

// LatestRound gives the round for a run that takes stored replies.
func LatestRound(out string) schemas.Round {
	return schemas.Round{Name: readRounds(artifact.Root(out)).Latest}
}

// asking gives the run's tests that ask a service.
func (r *run) asking() []schemas.Stage {
	return slices.DeleteFunc(slices.Clone(r.stages), func(s schemas.Stage) bool {
		return !slices.Contains(r.graph.Asking, s.Key)
	})
}

// beginRound lets Round find a fresh round again, if this run is stopped.
func (r *run) beginRound() error {
	round := r.graph.Settings.Round
	if !round.Fresh || len(r.asking()) == 0 {
		return nil
	}
	state := readRounds(r.root)
	hasJudge := len(r.graph.Gradings()) > 0
	state.Open, state.Regrades, state.KeepsGrades = round.Name, hasJudge && round.Regrade, hasJudge && !round.Regrade
	return store.WriteJSON(r.root.RoundsFile(), state)
}

// askedCost adds up what the run's tests asked of services.
func (r *run) askedCost() (cost schemas.Cost, err error) {
	for _, s := range r.asking() {
		manifest, err := artifact.ReadManifest(r.root.Stage(s.Key))
		if err != nil {
			return cost, err
		}
		if r.graph.IsGrading(s.Key) { // grades are labels, whose age says nothing about the systems
			manifest.Asked = schemas.Span{}
		}
		cost.Add(manifest.Cost)
	}
	return cost, nil
}

// storedSince is when the oldest reply was received, if that was before this run or its fresh round began.
func (r *run) storedSince(asked schemas.Span) *time.Time {
	began, _ := time.Parse(artifact.RunLayout, r.ID) // which is how the id was made
	if r.graph.Settings.Round.Fresh || asked.To.IsZero() || !asked.From.Before(began) {
		return nil
	}
	return &asked.From
}

// endRound makes this run's round the latest. If replies failed, the next run gets a round of its own.
// It then asks for just those again, and leaves the stages of this run as they are.
func (r *run) endRound(unsettled int) error {
	round := r.graph.Settings.Round
	if len(r.asking()) == 0 || !round.Fresh && unsettled == 0 {
		return nil
	}
	state := readRounds(r.root)
	if round.Fresh {
		state = rounds{Latest: round.Name}
	}
	if unsettled > 0 {
		state.Latest = newRoundName()
	}
	return store.WriteJSON(r.root.RoundsFile(), state)
}
