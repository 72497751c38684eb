// A saved task is taught new labels alone, or one correction. LESSONS picks some of them by name.

import { callWithPackage, otherCheckout } from '../../tests/support/commit.js';
import { firstFile, firstMistake, inOneFit, inTwoFits } from '../../tests/support/teaching.js';
import { LESSONS } from '../teaching/lessons.js';

const WITH_RELEASE = ['intents-head', 'flowers-head', 'penguins', 'wine'];

const percent = (share) => `${(100 * share).toFixed(1)}%`;

function figure(name, { old, added, corrected, correction }) {
  const learned = correction === 1 ? 'learned' : 'not learned';
  return {
    name,
    value: `old ${percent(old)}, new ${percent(added)}; old ${percent(corrected)} after a correction, ${learned}`,
  };
}

export default async function* () {
  for (const name of process.env.LESSONS?.split(' ') ?? Object.keys(LESSONS)) {
    const lessons = await LESSONS[name]();
    const file = await firstFile(lessons);
    const correction = await firstMistake(lessons, file);
    yield figure(`${name}, in two fits`, await inTwoFits(lessons, file, correction));
    yield figure(`${name}, in one fit`, await inOneFit(lessons, correction));
    if (!WITH_RELEASE.includes(name)) continue;
    const saved = await callWithPackage(otherCheckout(), new URL('../teaching/lessons.js', import.meta.url), name);
    yield figure(`${name}, in two fits, the first by the other commit`, await inTwoFits(lessons, saved, correction));
  }
}
