package decode

var GreedyWithDrafts = greedyWithDrafts
