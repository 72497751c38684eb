import { capture } from 'wasmtrain/vision';

export class Webcam {
  readonly #video: HTMLVideoElement;
  #stream?: MediaStream;

  constructor(video: HTMLVideoElement) {
    this.#video = video;
  }

  get isOn(): boolean {
    return this.#stream?.active === true && this.#video.readyState >= this.#video.HAVE_CURRENT_DATA;
  }

  /** `listener` is called when the picture starts and when it stops. */
  onSwitch(listener: () => void): void {
    for (const type of ['playing', 'emptied']) this.#video.addEventListener(type, listener);
  }

  /** `onEnded` is called if the camera is unplugged or its permission withdrawn. */
  async start(onEnded: () => void): Promise<void> {
    if (!isSecureContext) throw new Error('Browsers allow it only on pages whose address begins with https.');
    this.#stream = await navigator.mediaDevices.getUserMedia({ video: { width: 640, height: 480 } });
    this.#stream.getVideoTracks()[0].addEventListener('ended', onEnded);
    this.#video.srcObject = this.#stream;
    this.#video.hidden = false;
    await this.#video.play();
  }

  stop(): void {
    this.#stream?.getTracks().forEach((track) => track.stop());
    this.#stream = undefined;
    this.#video.srcObject = null;
    this.#video.hidden = true;
  }

  still(): ImageData {
    const { data, width, height } = capture(this.#video);
    return new ImageData(new Uint8ClampedArray(data), width, height);
  }
}
