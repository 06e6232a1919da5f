package decode

import "scrollback/archive/transcript"

// Input returns the value of one of a call's arguments, and whether the call has it.
func Input(call *transcript.Call, name string) (value string, given bool) {
	for _, input := range call.Inputs {
		if input.Name == name {
			return input.Value, true
		}
	}
	return "", false
}
