package judge

import (
	"encoding/binary"
	"strconv"

	"github.com/google/uuid"
)

// ID returns the UUID of the vessel with that number. A history holds numbers
// because it names vessels a million times.
func ID(number int) uuid.UUID {
	id := uuid.NewSHA1(uuid.Nil, []byte(strconv.Itoa(number)))
	binary.BigEndian.PutUint16(id[10:], uint16(number))
	return id
}

// Number is the inverse of [ID], for numbers below 65,536.
func Number(id uuid.UUID) int { return int(binary.BigEndian.Uint16(id[10:])) }
