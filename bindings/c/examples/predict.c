/* Predicts from raw RGB pictures on standard input. usage: predict MODEL WIDTH HEIGHT FPS */
#include <forelook.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    if (argc != 5) return fputs("usage: predict MODEL WIDTH HEIGHT FPS\n", stderr), 2;
    ForelookPicture picture = {.struct_size = sizeof picture, .format = FORELOOK_FORMAT_RGB,
                               .width = atoi(argv[2]), .height = atoi(argv[3])};
    size_t size = (size_t)3 * picture.width * picture.height;
    uint8_t *pixels = malloc(size);
    picture.planes[0] = pixels;

    ForelookEngine *engine;
    ForelookStatus status = forelook_load(argv[1], NULL, &engine);
    for (int frame = 0; !status && fread(pixels, size, 1, stdin); frame++) {
        status = forelook_push_picture(engine, frame / atof(argv[4]), &picture);
        const ForelookPrediction *it = forelook_prediction(engine);
        if (it) printf("%.2f %s %s %s\n", it->t_s, it->state, it->leading->verb, it->leading->noun);
    }
    if (status) fprintf(stderr, "error: %s\n", forelook_last_error());
    forelook_free(engine);
    free(pixels);
    return status != FORELOOK_STATUS_OK;
}
