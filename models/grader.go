package models

import (
	"context"

	"reask/schemas"
)

// Assessment asks how well a passage answers a question. Its query has the question as it was asked.
// It does not say which system found the passage, nor what that system searched for.
type Assessment struct {
	Query   schemas.Query
	Passage string
}

// Grader judges the relevance of passages.
type Grader interface {
	// Grade gives each assessment a grade from 0 to schemas.HighestGrade, or schemas.Ungraded if it failed to.
	Grade(ctx context.Context, assessments []Assessment) ([]int, error)
}

// GraderSpec opens as a Grader.
type GraderSpec interface {
	Spec
	OpenGrader(env Env) (Grader, error)
	// Estimate returns the requests and the tokens that the assessments will take, given the stored replies.
	Estimate(env Env, assessments []Assessment) schemas.Usage
}
