// Package fleet holds every vessel in a reader's memory, with the indexes of the five reads and of search. Package
// follower fills it, and keeps it current.
package fleet
