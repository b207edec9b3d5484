package config

// Kinds has the registered kinds by section, for the manual's tables.
var Kinds = kinds
