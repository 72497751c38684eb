// MiniLM knows ten intents of BANKING77, and is taught two more or one correction. `make accuracy ARGS=teaching` has more.

import { intentLessons } from '../support/banking77.js';
import { firstFile, firstMistake, inOneFit, inTwoFits } from '../support/teaching.js';

test('old and new intents are within 5 points of one fit on everything', async () => {
  const lessons = await intentLessons();
  const file = await firstFile(lessons);
  const correction = await firstMistake(lessons, file);
  const whole = await inOneFit(lessons, correction);
  const taught = await inTwoFits(lessons, file, correction);
  for (const figure of ['old', 'added', 'corrected']) {
    expect(whole[figure]).toBeGreaterThan(0.8);
    expect(taught[figure]).toBeGreaterThanOrEqual(whole[figure] - 0.05);
  }
  expect(taught.correction).toBe(1);
});
