import { StrictMode, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { Training } from './training.tsx';

// Enough that a run is still going when it is unmounted.
const x = Float32Array.from({ length: 4 * 200_000 }, (_, index) => index % 7);
const data = { x, y: Int32Array.from({ length: x.length / 4 }, (_, sample) => sample % 3) };

function App() {
  const [isShown, setShown] = useState(true);
  return (
    <>
      <button onClick={() => setShown(!isShown)}>Toggle</button>
      {isShown && <Training data={data} />}
    </>
  );
}

createRoot(document.querySelector('main')).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
