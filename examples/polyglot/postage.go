// The Go function: it prices a parcel by its zone's tariff, in exact decimals.
package main

import (
	"fmt"
	"math/big"

	dalang "dalang/sdk/go"
)

type Parcel struct {
	Zone  string
	Grams int64
}

type Tariff struct {
	Zone          string
	Base, PerKilo *big.Rat
}

type Priced struct {
	Parcel
	Postage *big.Rat `dalang:",DECIMAL(10,2)"`
}

type Pricing struct {
	StepGrams int64 // Weights are rounded up to a multiple of this.
	Tariffs   dalang.Broadcast[Tariff]
	byZone    map[string]Tariff
}

func (p *Pricing) Prepare() error {
	p.byZone = map[string]Tariff{}
	for _, tariff := range p.Tariffs {
		p.byZone[tariff.Zone] = tariff
	}
	return nil
}

func price(parcel Parcel, p *Pricing) (Priced, error) {
	tariff, known := p.byZone[parcel.Zone]
	if !known {
		return Priced{}, fmt.Errorf("the zone %q has no tariff", parcel.Zone)
	}
	steps := (parcel.Grams + p.StepGrams - 1) / p.StepGrams
	postage := big.NewRat(steps*p.StepGrams, 1000)
	postage.Mul(postage, tariff.PerKilo).Add(postage, tariff.Base)
	return Priced{parcel, dalang.Round(postage, 2)}, nil
}

func main() {
	dalang.Serve(dalang.Functions{"price": dalang.MapWith(price)})
}
