package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"filippo.io/age"
	"github.com/zeebo/blake3"
)

// noKey stands for the key of a remote that is not encrypted. It is no secret,
// so that remote's signatures are mere checksums.
const noKey = "none"

// ErrPassphrase means that the passphrase does not unwrap the remote's key.
var ErrPassphrase = errors.New("wrong passphrase")

// cheapWrapping is set by the linker alone, for the race-detector run in .ci/run,
// where the real cost of scrypt would be paid for every remote of every test.
var cheapWrapping string

// keys are what one secret, an age identity, yields.
type keys struct {
	identity *age.X25519Identity // nil if the remote is not encrypted
	signing  [32]byte
}

func parseKey(secret string) (k keys, err error) {
	blake3.DeriveKey("scrollback remote format 1 signature", []byte(secret), k.signing[:])
	if secret == noKey {
		return k, nil
	}
	if k.identity, err = age.ParseX25519Identity(secret); err != nil {
		return k, errors.New("the key is not an age identity")
	}
	return k, nil
}

// sign returns a MAC. Age hides data, but lets anyone who knows the recipient write it.
func (k keys) sign(text string) string {
	mac, _ := blake3.NewKeyed(k.signing[:]) // the key has the right size
	_, _ = mac.WriteString(text)            // never fails
	return fmt.Sprintf("%x", mac.Sum(nil))
}

// newKey returns a new secret: the text of an age identity.
func newKey() (string, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return "", err
	}
	return identity.String(), nil
}

// wrapKey returns the age file in which passphrase protects secret.
func wrapKey(secret, passphrase string) ([]byte, error) {
	defer debug.FreeOSMemory() // scrypt takes 256 MiB
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return nil, err
	}
	if cheapWrapping != "" {
		recipient.SetWorkFactor(10)
	}
	var file bytes.Buffer
	w, err := age.Encrypt(&file, recipient)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintln(w, secret)
	err = errors.Join(err, w.Close())
	return file.Bytes(), err
}

func unwrapKey(wrapped []byte, passphrase string) (secret string, err error) {
	defer debug.FreeOSMemory() // as in wrapKey
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return "", err
	}
	identity.SetMaxWorkFactor(20) // 1 GiB: a planted file must not exhaust memory
	r, err := age.Decrypt(bytes.NewReader(wrapped), identity)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return "", ErrPassphrase
	}
	var plain []byte
	if err == nil {
		plain, err = io.ReadAll(r)
	}
	if secret = strings.TrimSpace(string(plain)); err != nil || secret == noKey {
		return "", fmt.Errorf("%w: %s cannot be read", ErrUntrusted, keyFile)
	}
	return secret, nil
}
