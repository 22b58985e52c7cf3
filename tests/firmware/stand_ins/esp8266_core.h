// A stand-in: the stack that the ESP8266's core gives to a sketch.
#define CONT_STACKSIZE 4096

extern struct cont_t {
    unsigned stack[CONT_STACKSIZE / 4];
} *g_pcont;
