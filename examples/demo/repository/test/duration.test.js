import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseDuration } from '../src/duration.js';

test('one unit', () => assert.equal(parseDuration('90s'), 90));
test('several units', () => assert.equal(parseDuration('1h30m'), 5400));
test('nonsense', () => assert.throws(() => parseDuration('soon')));
