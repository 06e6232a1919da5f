package main

type shellVerbs struct{}
