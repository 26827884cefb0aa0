"use strict";

// Projections add up in the library's order, so a row lands on the same place on each curve.
class Network {
  constructor(packed) {
    const read = (text, Type) => new Type(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
    const directions = read(packed.directions, Float64Array);
    const knots = read(packed.knots, Float64Array);
    const values = read(packed.values, Float32Array);
    const inputs = packed.origin.length, outputs = packed.intercept.length;
    this.origin = packed.origin;
    this.intercept = packed.intercept;
    let stop = 0;
    this.terms = packed.terms.map((term, index) => {
      const start = stop;
      stop += term.size;
      return {
        ...term,
        direction: directions.subarray(index * inputs, (index + 1) * inputs),
        knots: knots.subarray(start, stop),
        values: values.subarray(start * outputs, stop * outputs),
      };
    });
  }

  // One list of outputs for each term.
  contributions(row) {
    return this.terms.map(({ direction, knots, values, centre, peak, sloped }) => {
      let place = 0;
      for (let j = 0; j < row.length; j++) place += (row[j] - this.origin[j]) * direction[j];
      let left = 0, right = knots.length - 1;
      while (right - left > 1) {
        const middle = (left + right) >> 1;
        if (knots[middle] <= place) left = middle; else right = middle;
      }
      let fraction = left === right ? 0 : (place - knots[left]) / (knots[right] - knots[left]);
      if (!sloped) fraction = Math.min(1, Math.max(0, fraction));
      return centre.map((level, output) => {
        const low = values[left * centre.length + output], high = values[right * centre.length + output];
        return level + peak * (low + fraction * (high - low));
      });
    });
  }

  predict(row, { smooth = false } = {}) {
    const parts = this.contributions(row).filter((_, index) => !(smooth && this.terms[index].spiky));
    return this.intercept.map((level, output) => parts.reduce((sum, part) => sum + part[output], level));
  }
}
