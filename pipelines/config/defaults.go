package config

import "reask/schemas"

func systemDefaults(Place) schemas.System {
	return schemas.System{Split: schemas.TestPart, Answers: schemas.GoldAnswers}
}

func headroomDefaults(Place) schemas.Headroom {
	return schemas.Headroom{Sampling: schemas.DefaultSampling()}
}

func robustnessDefaults(Place) schemas.Robustness { return schemas.Robustness{Split: schemas.TestPart} }
