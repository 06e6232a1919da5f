package main

import "errors"

// runOnRemote is `verify --remote`.
func (c *verifyCmd) runOnRemote(*app) error {
	return errors.New("this build cannot check the remote")
}
