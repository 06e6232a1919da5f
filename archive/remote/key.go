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

// keys encrypt and sign. Both come from one secret, the text of an age identity.
type keys struct {
	identity *age.X25519Identity // nil if the remote is not encrypted
	signing  [32]byte
}

// parseKey derives the keys from a secret, which may be noKey.
func parseKey(secret string) (keys, error) {
	var k keys
	blake3.DeriveKey("scrollback remote format 1 signature", []byte(secret), k.signing[:])
	if secret == noKey {
		return k, nil
	}
	identity, err := age.ParseX25519Identity(secret)
	if err != nil { // which could quote the secret
		return k, errors.New("the key is not an age identity")
	}
	k.identity = identity
	return k, nil
}

// sign returns the MAC of text. Encryption alone would not show who wrote a
// bundle, since anyone who knows the public key can encrypt to it.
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
	var file bytes.Buffer
	w, err := age.Encrypt(&file, recipient)
	if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintln(w, secret)
	err = errors.Join(err, w.Close())
	return file.Bytes(), err
}

// unwrapKey returns the secret in a file from wrapKey, or ErrPassphrase.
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
	secret = strings.TrimSpace(string(plain))
	if err != nil || secret == noKey {
		return "", fmt.Errorf("%w: %s cannot be read", ErrUntrusted, keyFile)
	}
	return secret, nil
}
