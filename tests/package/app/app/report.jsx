'use client';

import { useEffect, useState } from 'react';
import '../entries.js';
import { visit } from '../job.js';

export function Report() {
  const [report, setReport] = useState('');
  useEffect(() => void visit().then(setReport), []);
  return <output>{report}</output>;
}
