package route

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"reask/schemas"
)

// Example is a scored turn, with the points that its rewrite gained on the question itself.
type Example struct {
	schemas.Query
	DialogueID string
	Gain       float64
}

// commonFrom is how many conversations must have a word for it to get a weight.
// So a router's file holds no word that is particular to a few users.
const commonFrom = 5

// penalties are tried on the validation data. Each weighs as much as that many examples without any gain.
var penalties = []float64{1000, 300, 100, 30, 10, 1}

// ErrNoFollowUps is why a router cannot be fitted.
var ErrNoFollowUps = errors.New("a router needs follow-ups that can be scored, " +
	"in both the training and the validation dialogues: add dialogues, or hold out more for validation")

// Fit learns the gain by ridge regression, and chooses the penalty and the threshold on the validation examples.
func Fit(train, validation []Example, settings schemas.Route) (*Router, error) {
	turns := len(validation)
	train, validation = followUps(train), followUps(validation)
	if len(train) == 0 || len(validation) == 0 {
		return nil, ErrNoFollowUps
	}
	names, rows := design(train)
	gains := make([]float64, len(train))
	for i, example := range train {
		gains[i] = example.Gain
	}

	var best *Router
	least := math.Inf(1)
	for _, penalty := range penalties {
		r := &Router{Features: featuresVersion, Weights: map[string]float64{}}
		for i, weight := range ridge(rows, gains, len(names), penalty) {
			r.Weights[names[i]] = math.Round(weight*1e4) / 1e4 // so that a file's bytes do not show the CPU
		}
		if squares := r.squaredError(validation); squares < least {
			best, least = r, squares
		}
	}
	best.chooseThreshold(validation, turns, settings)
	return best, nil
}

func followUps(examples []Example) []Example {
	return slices.DeleteFunc(slices.Clone(examples), func(e Example) bool { return !IsFollowUp(e.Query) })
}

// design numbers the features, with the bias as 0, and lists those of each example.
func design(examples []Example) (names []string, rows [][]int) {
	common := commonWords(examples)
	names = []string{"bias"}
	numbers := map[string]int{"bias": 0}
	rows = make([][]int, len(examples))
	for i, example := range examples {
		for _, name := range features(example.Query, func(word string) bool { return common[word] }) {
			if _, known := numbers[name]; !known {
				numbers[name] = len(names)
				names = append(names, name)
			}
			rows[i] = append(rows[i], numbers[name])
		}
	}
	return names, rows
}

// commonWords takes examples in which those of a dialogue stand together.
func commonWords(examples []Example) map[string]bool {
	dialogues := map[string]int{}
	latest := map[string]string{} // the dialogue in which a word was last seen
	for _, example := range examples {
		for _, word := range wordsOf(example.Question) {
			if latest[word] != example.DialogueID {
				latest[word] = example.DialogueID
				dialogues[word]++
			}
		}
	}
	common := map[string]bool{}
	for word, count := range dialogues {
		common[word] = count >= commonFrom
	}
	return common
}

// ridge solves (XᵀX + penalty I) w = Xᵀy by conjugate gradients. A row of X lists its columns that are 1.
// Column 0 is the bias, which has no penalty.
func ridge(rows [][]int, y []float64, columns int, penalty float64) []float64 {
	times := func(v []float64) []float64 {
		product := floats.ScaleTo(make([]float64, columns), penalty, v)
		product[0] = 0
		for _, row := range rows {
			sum := 0.0
			for _, column := range row {
				sum += v[column]
			}
			for _, column := range row {
				product[column] += sum
			}
		}
		return product
	}
	residual := make([]float64, columns)
	for i, row := range rows {
		for _, column := range row {
			residual[column] += y[i]
		}
	}

	const steps, tolerance = 1000, 1e-18
	w := make([]float64, columns)
	direction := slices.Clone(residual)
	squares := floats.Dot(residual, residual)
	for step, enough := 0, tolerance*squares; step < steps && squares > enough; step++ {
		product := times(direction)
		length := squares / floats.Dot(direction, product)
		floats.AddScaled(w, length, direction)
		floats.AddScaled(residual, -length, product)
		before := squares
		squares = floats.Dot(residual, residual)
		floats.AddScaledTo(direction, residual, squares/before, direction)
	}
	return w
}

func (r *Router) squaredError(examples []Example) (sum float64) {
	for _, example := range examples {
		miss := r.Gain(example.Query) - example.Gain
		sum += miss * miss
	}
	return sum
}

// beyond is past any gain that a router can expect, and unlike infinity fits into JSON.
const beyond = 1e9

// chooseThreshold skips the follow-ups from the least promising up, as far as the settings allow.
// turns counts all that are scored, so that a loss is one of the system's score.
func (r *Router) chooseThreshold(validation []Example, turns int, settings schemas.Route) {
	type outcome struct{ expected, gain float64 }
	outcomes := make([]outcome, len(validation))
	for i, example := range validation {
		outcomes[i] = outcome{r.Gain(example.Query), example.Gain}
	}
	slices.SortStableFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.expected, b.expected) })

	r.Threshold = -beyond
	r.Validation = schemas.RouterValidation{FollowUps: len(outcomes), CallRate: 100}
	// Where rewrites do harm, skipping gains. That gain is not there to be spent, so a loss counts from the least.
	var loss, least float64
	for i, skipped := range outcomes {
		loss += skipped.gain / float64(turns)
		threshold := beyond
		if i+1 < len(outcomes) {
			if outcomes[i+1].expected == skipped.expected { // no threshold parts the two
				continue
			}
			threshold = (skipped.expected + outcomes[i+1].expected) / 2
		}
		least = min(least, loss)
		share := float64(i+1) / float64(len(outcomes))
		if settings.Skip > 0 && share <= settings.Skip || settings.Skip == 0 && loss-least <= settings.Loss {
			r.Threshold = threshold
			r.Validation.CallRate = 100 * (1 - share)
			r.Validation.Loss = loss
		}
	}
}
